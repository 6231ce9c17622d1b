import { request } from 'node:http'
import { createChatService } from '../../src/ui/vue/service.ts'
import { closeAfterwards, serve } from '../support/index.ts'

/** A service outside a browser, where it keeps its client key in memory. */
export function openService(url: string, options = {}) {
  const chat = createChatService()
  chat.initialize({ url, ...options })
  return chat
}

export const contents = (chat) => chat.messages.value.map(({ content }) => content)

/** A model reply that waits between its two parts until `finish()`. */
export function heldReply(first: unknown = 'First half. ', rest: unknown = 'Second half.') {
  const { promise, resolve } = Promise.withResolvers<void>()
  return { pieces: [first, { wait: promise }, rest], finish: resolve }
}

/**
 * The network between a client and the Worker. It records each request, and drops the connection
 * after as many bytes of the reply as `cutAfter` returns. A request waits for `before`, and is lost
 * if `drops` says so.
 */
export async function startNetwork(workerUrl: string) {
  const server = await serve(async (incoming, response) => {
    const { method, url: path, headers } = incoming
    const body = Buffer.concat(await Array.fromAsync(incoming))
    network.requests.push({ method, path, headers, body: body.length && JSON.parse(`${body}`) })
    await network.before(path)
    if (network.drops(path)) return void response.destroy()
    let allowed = network.cutAfter()
    const upstream = request(workerUrl + path, { method, headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers)
      reply.on('data', (chunk) => {
        if (allowed < 0) return
        const part = chunk.subarray(0, allowed)
        allowed -= chunk.length
        const isCut = allowed < 0
        response.write(part, () => isCut && response.destroy())
      })
      reply.on('end', () => allowed >= 0 && response.end())
    })
    upstream.on('error', () => response.destroy()).end(body)
    response.on('close', () => upstream.destroy())
  })
  const network = {
    url: closeAfterwards(server).url,
    requests: [],
    cutAfter: () => Infinity,
    before: (_path) => {},
    drops: (_path) => false,
  }
  return network
}

/** The client of a tab in a simulated browser, as a test reads it. */
export function view({ client }) {
  const { messages, draft, error, status } = client.getSnapshot()
  const contents = messages.map(({ content }) => content)
  return { contents, draft: draft.text, error: error?.code, status }
}

/** Adds to the composer, as typing does. */
export function type({ client }, text: string) {
  client.setDraft({ text: client.getSnapshot().draft.text + text })
}

/** Sends what the composer holds. Resolves to the code of the error, if it was not sent. */
export function pressEnter({ client }) {
  return client.send(client.getSnapshot().draft.text).catch(({ code }) => code)
}
