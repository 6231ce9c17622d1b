import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { serve } from '../../scripts/serve.ts'

export interface ChatMessage {
  role: string
  content?: unknown
  tool_call_id?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
}

export interface ModelRequest {
  path: string
  headers: IncomingHttpHeaders
  /** The body as it was sent. */
  raw: string
  body: { messages: ChatMessage[]; tools?: { function: { name: string } }[] } & Record<
    string,
    unknown
  >
  toolNames: string[]
  /** The content of the last user message. */
  prompt: unknown
  /** How many times the model has answered since that message. */
  step: number
  /** The contents of the tool messages since that message. */
  toolResults: unknown[]
  /** `aborted` means that the Worker hung up before the reply was complete. */
  state: 'open' | 'done' | 'aborted'
}

/** One piece of a reply. A reply that no piece ends gets a fitting finish reason, and `[DONE]`. */
export type Piece =
  | string
  | { reasoning: string }
  /** A string of `args` is sent as it is. */
  | { call: string; args?: unknown; id?: string }
  | { usage: { prompt_tokens: number; completion_tokens: number } & Record<string, unknown> }
  | { finish: string }
  /** A `choices[0].delta`, a whole chunk, and bytes, each sent as given. */
  | { delta: object }
  | { chunk: object }
  | { raw: string | Uint8Array }
  /** Milliseconds, or a promise. */
  | { wait: number | Promise<unknown> }
  /** An HTTP reply in place of the stream. */
  | { status: number; body?: unknown; headers?: Record<string, string> }
  /** Falls silent for good, ends the body as it stands, or drops the connection. */
  | { fault: 'stall' | 'end' | 'cut' }

export type Reply = Piece | Iterable<Piece> | AsyncIterable<Piece>
export type Script = (request: ModelRequest) => Reply | Promise<Reply>

/** A script that gives one reply for each step of a turn, and then "Done." */
export function steps(...replies: Reply[]): Script {
  return ({ step }) => replies[step] ?? 'Done.'
}

/** An OpenAI-compatible endpoint. Assign to `script` to change what it answers. */
export async function startModel(script: Script = steps()) {
  const requests: ModelRequest[] = []
  const server = await serve(async (incoming, response) => {
    const request = await readRequest(incoming)
    requests.push(request)
    response.on('close', () => {
      if (request.state === 'open') request.state = 'aborted'
    })
    const end = await play(await model.script(request), response)
    if (!end) return
    request.state = 'done'
    end()
  })
  const model = {
    url: `${server.url}/v1`,
    script,
    requests,
    /** Forgets the requests, and goes back to the first script. */
    reset() {
      requests.length = 0
      model.script = script
    },
    close: server.close,
  }
  return model
}

async function readRequest(incoming: IncomingMessage): Promise<ModelRequest> {
  const raw = await text(incoming)
  const body: ModelRequest['body'] = JSON.parse(raw)
  const asked = body.messages.findLastIndex(({ role }) => role === 'user')
  const turn = body.messages.slice(asked + 1)
  return {
    path: incoming.url ?? '',
    headers: incoming.headers,
    raw,
    body,
    toolNames: body.tools?.map((tool) => tool.function.name) ?? [],
    prompt: body.messages[asked]?.content,
    step: turn.filter(({ role }) => role === 'assistant').length,
    toolResults: turn.filter(({ role }) => role === 'tool').map(({ content }) => content),
    state: 'open',
  }
}

let callsMade = 0

/** Writes a reply, and returns how to end it, unless it stalls or the Worker hung up. */
async function play(reply: Reply, response: ServerResponse): Promise<(() => void) | undefined> {
  const write = (bytes: string | Uint8Array) => new Promise((sent) => response.write(bytes, sent))
  const chunk = (fields: object) => write(`data: ${JSON.stringify(fields)}\n\n`)
  const delta = (fields: object, finish: string | null = null) =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason: finish }] })
  let calls = 0
  let finish: string | undefined
  let usage: object | undefined

  response.setHeader('content-type', 'text/event-stream')
  for await (const piece of isPiece(reply) ? [reply] : reply) {
    if (response.destroyed) return undefined
    if (typeof piece === 'string') await delta({ content: piece })
    else if ('reasoning' in piece) await delta({ reasoning_content: piece.reasoning })
    else if ('call' in piece) {
      const { call: name, args = {}, id = `call_${++callsMade}` } = piece
      const call = { name, arguments: asText(args) }
      await delta({ tool_calls: [{ index: calls++, id, type: 'function', function: call }] })
    } else if ('usage' in piece) usage = piece.usage
    else if ('finish' in piece) finish = piece.finish
    else if ('delta' in piece) await delta(piece.delta)
    else if ('chunk' in piece) await chunk(piece.chunk)
    else if ('raw' in piece) await write(piece.raw)
    else if ('wait' in piece)
      await (typeof piece.wait === 'number' ? sleep(piece.wait) : piece.wait)
    else if ('status' in piece) {
      response.writeHead(piece.status, { 'content-type': 'application/json', ...piece.headers })
      return () => response.end(asText(piece.body ?? ''))
    } else if (piece.fault === 'stall') return undefined
    else return piece.fault === 'end' ? () => response.end() : () => response.destroy()
  }
  if (response.destroyed) return undefined
  void delta({}, finish ?? (calls ? 'tool_calls' : 'stop'))
  if (usage) void chunk({ choices: [], usage })
  return () => response.end('data: [DONE]\n\n')
}

function isPiece(reply: Reply): reply is Piece {
  return typeof reply === 'string' || !(Symbol.iterator in reply || Symbol.asyncIterator in reply)
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}
