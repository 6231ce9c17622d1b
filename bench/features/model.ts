import { text } from 'node:stream/consumers'
import { serve } from '../../scripts/serve.ts'
import { chatCompletion, FORMATS, type Frames } from '../upstream/formats.ts'
import type { Api } from '../workload.ts'

/** About the size of the deltas in which providers send arguments. */
const PIECE = /[^]{1,20}/g

export interface Call {
  name: string
  args?: object
}

interface StreamedCall {
  id: string
  name: string
  json: string
  pieces: string[]
}

const events = (list: { type: string; [field: string]: unknown }[]) =>
  list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('')
const whole = ({ before, tokens, after }: Frames) => before + tokens.join('') + after

/** An answer that makes these calls, in each format. */
const CALLS: Record<Api, (calls: StreamedCall[]) => string> = {
  'chat-completions'(calls) {
    const deltas = calls.flatMap(({ id, name, pieces }, index) => [
      { tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] },
      ...pieces.map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ])
    return whole(chatCompletion(deltas, 'tool_calls'))
  },
  responses(calls) {
    const items = calls.flatMap(({ id, name, json, pieces }, index) => {
      const at = { output_index: index, item_id: id }
      const item = { type: 'function_call', id, call_id: id, name, arguments: '' }
      return [
        { type: 'response.output_item.added', ...at, item },
        ...pieces.map((delta) => ({
          type: 'response.function_call_arguments.delta',
          ...at,
          delta,
        })),
        { type: 'response.output_item.done', ...at, item: { ...item, arguments: json } },
      ]
    })
    return events([...items, { type: 'response.completed', response: { output: [] } }])
  },
  messages(calls) {
    const blocks = calls.flatMap(({ id, name, pieces }, index) => [
      { type: 'content_block_start', index, content_block: { type: 'tool_use', id, name } },
      ...pieces.map((piece) => ({
        type: 'content_block_delta',
        index,
        delta: { type: 'input_json_delta', partial_json: piece },
      })),
      { type: 'content_block_stop', index },
    ])
    return events([
      { type: 'message_start', message: { id: 'msg_1' } },
      ...blocks,
      { type: 'message_delta', delta: { stop_reason: 'tool_use' } },
      { type: 'message_stop' },
    ])
  },
}

/** A model that answers at once, in one format. */
export async function startModel(api: Api) {
  let callsMade = 0
  function toStreamed({ name, args = {} }: Call): StreamedCall {
    const json = JSON.stringify(args)
    return { id: `call_${++callsMade}`, name, json, pieces: json.match(PIECE)! }
  }

  const server = await serve(async (request, response) => {
    model.lastRequest = await text(request)
    const next = model.script.shift()
    if (typeof next === 'number') return response.writeHead(next).end()
    response.setHeader('content-type', 'text/event-stream')
    response.end(next ? CALLS[api](next.map(toStreamed)) : whole(FORMATS[api].answer(['Done.'])))
  })
  const model = {
    ...server,
    /** The next replies: calls, or an HTTP status. After them it says "Done." */
    script: [] as (Call[] | number)[],
    lastRequest: '',
  }
  return model
}
