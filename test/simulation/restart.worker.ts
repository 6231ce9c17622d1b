import { createApp } from '../../src/index.ts'

const app = createApp()

export class Thread extends app.Thread {
  restart() {
    this.ctx.abort('restarted by the test')
  }
}

export const { ThreadList, Pauses } = app

/** The usual Worker, plus `POST /restart?thread=`, which resets one of the caller's threads. */
export default {
  async fetch(request: Request, env, ctx: ExecutionContext) {
    const { pathname, searchParams } = new URL(request.url)
    if (pathname !== '/restart') return app.fetch(request, env, ctx)
    const asking = new Request(new URL('/owner', request.url), { headers: request.headers })
    const { owner } = await (await app.fetch(asking, env, ctx)).json()
    const thread = env.THREADS.getByName(`${owner}/${searchParams.get('thread')}`)
    await thread.restart().catch(() => {})
    return new Response(null, { status: 204 })
  },
}
