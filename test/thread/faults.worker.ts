import { createApp } from '../../src/index.ts'

/** Set by `POST /faults`. Locally, all Durable Objects share this isolate. */
let faults: { sql?: string; listMs?: number; ownerBytes?: number; resets?: number } = {}
let rowsWritten = 0
let mediaRowsRead = 0

const app = createApp<{ PROMPTS: Fetcher }>({
  systemPrompt: async ({ env }) => (await env.PROMPTS.fetch('http://prompts/')).text(),
  onError: (error) => console.log(`onError ${error}`),
})

/** The Worker after a deploy that added an option, while the objects still run `app`. */
const nextVersion = createApp({ systemPrompt: '', requestMeta: () => ({}) })

function resetIfAsked(ctx: DurableObjectState) {
  if (!faults.resets) return
  faults.resets--
  ctx.abort('reset')
}

export class Thread extends app.Thread {
  constructor(ctx: DurableObjectState, env: object) {
    const { sql } = ctx.storage
    const exec = sql.exec.bind(sql)
    sql.exec = (query, ...values) => {
      if (faults.sql && new RegExp(faults.sql).test(query)) throw new Error('disk full')
      const cursor = exec(query, ...values)
      rowsWritten += cursor.rowsWritten
      if (/^SELECT .* FROM media /.test(query)) mediaRowsRead++
      return cursor as never
    }
    super(ctx, env)
  }

  override async fetch(request: Request) {
    resetIfAsked(this.ctx)
    return super.fetch(request)
  }
}

export class ThreadList extends app.ThreadList {
  override async touch(id: string, title: string, time: number, bytes: number, visit: never) {
    if (faults.listMs) await scheduler.wait(faults.listMs)
    return (await super.touch(id, title, time, bytes, visit)) + (faults.ownerBytes ?? 0)
  }

  override reserve(id: string, bytes: number, limit: number) {
    return super.reserve(id, bytes, limit - (faults.ownerBytes ?? 0))
  }

  override page(query: never, visit: never) {
    resetIfAsked(this.ctx)
    return super.page(query, visit)
  }
}

export const { Pauses } = app

export default {
  async fetch(request: Request, env: never, ctx: ExecutionContext) {
    if (request.url.endsWith('/rows-written')) return Response.json(rowsWritten)
    if (request.url.endsWith('/media-rows-read')) return Response.json(mediaRowsRead)
    if (request.headers.has('x-after-deploy')) return nextVersion.fetch(request, env, ctx)
    if (!request.url.endsWith('/faults')) return app.fetch(request, env, ctx)
    faults = await request.json()
    return new Response()
  },
}
