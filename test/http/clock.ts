// For test Workers only: importing this replaces `Date.now`.
const now = Date.now
let aheadMs = 0
// Locally the Durable Objects share this isolate, and so this clock. Their alarms keep real time.
Date.now = () => now() + aheadMs

/** The app, with `/clock?ahead=<ms>` to move its clock. */
export const withClock = (app) => ({
  fetch(request, env, ctx) {
    const { pathname, searchParams } = new URL(request.url)
    if (pathname !== '/clock') return app.fetch(request, env, ctx)
    aheadMs = Number(searchParams.get('ahead'))
    return new Response(null, { status: 204 })
  },
})
