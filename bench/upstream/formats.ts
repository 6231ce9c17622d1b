import type { ModelRequest } from '../job.ts'
import type { Api } from '../workload.ts'

/** The frames of one answer. Each of `tokens` is sent in its own time. */
export interface Frames {
  before: string
  tokens: string[]
  after: string
}

interface Format {
  path: string
  /** Puts a request in the shape of chat completions, which the checks read. */
  read(body: Record<string, unknown>): ModelRequest
  /** An answer with all the fields that the maker's own API sends. */
  answer(tokens: string[]): Frames
}

const event = (type: string, fields: object) =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`

const asFunctions = (tools: unknown) =>
  (tools as { name: string }[] | undefined)?.map((tool) => ({ function: tool }))

function chunk(delta: object, finishReason: string | null = null) {
  const choices = [{ index: 0, delta, finish_reason: finishReason }]
  const fields = {
    id: 'chatcmpl-1',
    object: 'chat.completion.chunk',
    created: 1,
    model: 'scripted',
  }
  return `data: ${JSON.stringify({ ...fields, choices })}\n\n`
}

export function chatCompletion(deltas: object[], finishReason: string): Frames {
  return {
    before: '',
    tokens: deltas.map((delta, n) => chunk(n ? delta : { role: 'assistant', ...delta })),
    after: `${chunk({}, finishReason)}data: [DONE]\n\n`,
  }
}

function response(tokens: string[]): Frames {
  let count = 0
  const next = (type: string, fields: object) =>
    event(`response.${type}`, { ...fields, sequence_number: count++ })
  const head = { id: 'resp_1', object: 'response', created_at: 1, model: 'scripted' }
  const item = { id: `msg_${'0'.repeat(50)}`, type: 'message', role: 'assistant' }
  const at = { item_id: item.id, output_index: 0, content_index: 0 }
  const part = { type: 'output_text', annotations: [], text: tokens.join('') }
  const whole = { ...item, status: 'completed', content: [part] }
  const usage = { input_tokens: 1, output_tokens: tokens.length, total_tokens: tokens.length + 1 }
  return {
    before:
      next('created', { response: { ...head, status: 'in_progress', output: [] } }) +
      next('output_item.added', { output_index: 0, item: { ...item, content: [] } }) +
      next('content_part.added', { ...at, part: { ...part, text: '' } }),
    tokens: tokens.map((delta) => next('output_text.delta', { ...at, delta, logprobs: [] })),
    after:
      next('output_text.done', { ...at, text: part.text, logprobs: [] }) +
      next('content_part.done', { ...at, part }) +
      next('output_item.done', { output_index: 0, item: whole }) +
      next('completed', { response: { ...head, status: 'completed', output: [whole], usage } }),
  }
}

function message(tokens: string[]): Frames {
  const usage = { input_tokens: 1, output_tokens: tokens.length }
  const head = { id: 'msg_1', type: 'message', role: 'assistant', model: 'scripted', content: [] }
  return {
    before:
      event('message_start', { message: { ...head, usage } }) +
      event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
    tokens: tokens.map((text) =>
      event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
    ),
    after:
      event('content_block_stop', { index: 0 }) +
      event('message_delta', { delta: { stop_reason: 'end_turn', stop_sequence: null }, usage }) +
      event('message_stop', {}),
  }
}

export const FORMATS: Record<Api, Format> = {
  'chat-completions': {
    path: '/chat/completions',
    read: (body) => body as unknown as ModelRequest,
    answer: (tokens) =>
      chatCompletion(
        tokens.map((content) => ({ content })),
        'stop',
      ),
  },
  responses: {
    path: '/responses',
    read: ({ input, tools }) => ({ messages: input, tools: asFunctions(tools) }) as ModelRequest,
    answer: response,
  },
  messages: {
    path: '/messages',
    read: ({ messages, tools }) => ({ messages, tools: asFunctions(tools) }) as ModelRequest,
    answer: message,
  },
}
