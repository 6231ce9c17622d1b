import { createApp } from '../../src/index.ts'

const app = createApp()

/** Passes each body through a stream of its own, as an operator's middleware may. */
export default {
  fetch(request, env, ctx) {
    const body = request.body?.pipeThrough(
      new TransformStream({ transform: (chunk, out) => out.enqueue(chunk) }),
    )
    return app.fetch(new Request(request, { method: 'POST', body }), env, ctx)
  },
}
export const { Thread, ThreadList, Pauses } = app
