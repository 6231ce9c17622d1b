import { createApp } from '../../src/index.ts'

/** Set by `POST /faults`. Locally, all Durable Objects share this isolate. */
let faults: { sql?: string; listMs?: number } = {}
let rowsWritten = 0

const app = createApp<{ PROMPTS: Fetcher }>({
  systemPrompt: async ({ env }) => (await env.PROMPTS.fetch('http://prompts/')).text(),
  onError: (error) => console.log(`onError ${error}`),
})

export class Thread extends app.Thread {
  constructor(ctx: DurableObjectState, env: object) {
    const { sql } = ctx.storage
    const exec = sql.exec.bind(sql)
    sql.exec = (query, ...values) => {
      if (faults.sql && new RegExp(faults.sql).test(query)) throw new Error('disk full')
      const cursor = exec(query, ...values)
      rowsWritten += cursor.rowsWritten
      return cursor as never
    }
    super(ctx, env)
  }
}

export class ThreadList extends app.ThreadList {
  override async touch(id: string, title: string, time: number, bytes: number) {
    if (faults.listMs) await scheduler.wait(faults.listMs)
    return super.touch(id, title, time, bytes)
  }
}

export const { Pauses } = app

export default {
  async fetch(request: Request, env: never, ctx: ExecutionContext) {
    if (request.url.endsWith('/rows-written')) return Response.json(rowsWritten)
    if (!request.url.endsWith('/faults')) return app.fetch(request, env, ctx)
    faults = await request.json()
    return new Response()
  },
}
