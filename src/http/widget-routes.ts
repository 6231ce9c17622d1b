import { chunks, script } from '#widget-script'
import { Hono } from 'hono'
import { etag } from 'hono/etag'

const headers = (cacheControl: string) => ({
  'Content-Type': 'text/javascript; charset=utf-8',
  'Cache-Control': cacheControl,
  'Access-Control-Allow-Origin': '*',
  'Cross-Origin-Resource-Policy': 'cross-origin',
  'X-Content-Type-Options': 'nosniff',
})

/** The widget's code, which is public. */
export const widgetRoutes = new Hono()
  .get('/widget.js', etag(), (c) => c.body(script, 200, headers('public, max-age=300')))
  .get('/widget/:name', (c) => {
    const chunk = chunks.get(c.req.param('name'))
    // A chunk's name holds a hash of its code, so it never changes.
    return chunk ? c.body(chunk, 200, headers('public, max-age=31536000, immutable')) : c.notFound()
  })
