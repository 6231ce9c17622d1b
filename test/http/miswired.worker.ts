import { createApp } from '../../src/index.ts'

const app = createApp({ systemPrompt: 'Be brief.' })

/** Takes the binding that `X-Without` names away, or tries the options in `X-Options`. */
export default {
  fetch(request, env, ctx) {
    try {
      createApp(JSON.parse(request.headers.get('x-options') ?? '{}'))
    } catch (error) {
      return new Response(error.message)
    }
    return app.fetch(request, { ...env, [request.headers.get('x-without')]: undefined }, ctx)
  },
}
// The mistake: these are not the classes that `app` has.
export { Pauses, Thread, ThreadList } from '../../src/index.ts'
