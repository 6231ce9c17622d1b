import http from 'node:http'
import https from 'node:https'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream'
import { serve } from '../scripts/serve.ts'
import type { LocalServer } from '../scripts/serve.ts'

/** A relay to `target` that shows each JSON body on its way. Use its `url` in place of the target. */
export async function startTap<Body>(
  target: URL,
  onBody: (body: Body, headers: http.IncomingHttpHeaders) => void,
): Promise<LocalServer> {
  const { request: send } = target.protocol === 'https:' ? https : http
  const relay = await serve(async (request, response) => {
    const body = await text(request)
    if (body) onBody(JSON.parse(body), request.headers)
    const headers = { ...request.headers, host: target.host }
    const upstream = send(target, { method: request.method, path: request.url, headers }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => {}),
    )
    upstream.on('error', () => response.destroy()).end(body)
    response.on('close', () => upstream.destroy())
  })
  return { url: relay.url + target.pathname + target.search, close: relay.close }
}
