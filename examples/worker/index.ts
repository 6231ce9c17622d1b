import { createApp } from '../../src/index.ts'
import type { Report } from '../api.ts'
import { traceparentOf } from '../trace.ts'

interface Env {
  /** Stands in for your billing and audit systems. */
  LEDGER: Fetcher
}

const record = (env: Env, report: Report) =>
  env.LEDGER.fetch('http://ledger/', { method: 'POST', body: JSON.stringify(report) })

const app = createApp<Env>({
  onToolCall: ({ env, threadId, call: { tool }, metadata, decision, outcome }) =>
    record(env, {
      threadId,
      call: { tool, assessmentId: metadata.assessmentId, decision, outcome },
    }),
  onRunEnd: ({ env, threadId, usage }) => record(env, { threadId, usage }),
  // A provider's words may quote the chat, so a deployed Worker should not log them like this.
  onError(error) {
    if (error instanceof Error && error.name === 'RunError' && typeof error.cause === 'string') {
      console.error(`${error.message}\nThe provider said: ${error.cause}`)
    }
  },
})

export default {
  /** Gives each thread a trace, by which the page's side view finds its requests. */
  async fetch(given, env, ctx) {
    const threadId = /^\/threads\/([^/]+)\/(runs|app-calls)$/.exec(new URL(given.url).pathname)?.[1]
    const request = new Request(given)
    if (threadId) request.headers.set('traceparent', await traceparentOf(threadId))
    return app.fetch(request, env, ctx)
  },
} satisfies ExportedHandler<Env>

export const { Thread, ThreadList, Pauses } = app
