// One answer as the events of each format. An answer is `{ think?, text?, calls?, ending? }`.

/** Of 100 input tokens, 60 were read from the cache and 30 written. Of 9 output tokens, 4 were reasoning. */
export const USAGE = {
  inputTokens: 100,
  outputTokens: 9,
  totalTokens: 109,
  cachedInputTokens: 60,
  cacheWriteInputTokens: 30,
  reasoningTokens: 4,
}
const CACHE = { cached_tokens: 60, cache_write_tokens: 30 }

/** What a provider signs its reasoning with. */
export const signatureOf = (think) => `signed:${think}`

const argumentsOf = ({ args = {} }) => (typeof args === 'string' ? args : JSON.stringify(args))

function chatCompletions({ think, text, calls = [], ending }) {
  const chunk = (delta, finish_reason = null) => ({
    id: 'c',
    choices: [{ index: 0, delta, finish_reason }],
  })
  const reason =
    { length: 'length', filter: 'content_filter' }[ending] ?? (calls.length ? 'tool_calls' : 'stop')
  return [
    chunk({ role: 'assistant' }),
    ...(think ? [chunk({ reasoning_content: think })] : []),
    ...(text ? [chunk({ content: text })] : []),
    ...calls.map((call, index) =>
      chunk({
        tool_calls: [
          {
            index,
            id: call.id,
            type: 'function',
            function: { name: call.name, arguments: argumentsOf(call) },
          },
        ],
      }),
    ),
    chunk({}, reason),
    {
      choices: [],
      usage: {
        prompt_tokens: 100,
        completion_tokens: 9,
        prompt_tokens_details: CACHE,
        completion_tokens_details: { reasoning_tokens: 4 },
      },
    },
  ]
}

function responses({ think, text, calls = [], ending }) {
  const events = [{ type: 'response.created', response: { id: 'r', created_at: 1, model: 'm' } }]
  const output = []
  function add(start, deltaType, delta, end) {
    const at = { output_index: output.length }
    const item = { id: `item_${output.length}`, ...start }
    output.push({ ...item, status: 'completed', ...end })
    events.push(
      { type: 'response.output_item.added', ...at, item },
      { type: `response.${deltaType}.delta`, ...at, item_id: item.id, summary_index: 0, delta },
      { type: 'response.output_item.done', ...at, item: output.at(-1) },
    )
  }
  if (think) {
    const summary = [{ type: 'summary_text', text: think }]
    add({ type: 'reasoning' }, 'reasoning_summary_text', think, {
      summary,
      encrypted_content: signatureOf(think),
    })
  }
  if (text) {
    const phase = calls.length ? 'commentary' : 'final_answer'
    add({ type: 'message', role: 'assistant', phase }, 'output_text', text, {
      content: [{ type: 'output_text', text }],
    })
  }
  for (const call of calls) {
    const start = { type: 'function_call', call_id: call.id, name: call.name, arguments: '' }
    add(start, 'function_call_arguments', argumentsOf(call), { arguments: argumentsOf(call) })
  }
  const reason = { length: 'max_output_tokens', filter: 'content_filter' }[ending]
  const usage = {
    input_tokens: 100,
    output_tokens: 9,
    input_tokens_details: CACHE,
    output_tokens_details: { reasoning_tokens: 4 },
  }
  const response = { output, usage, incomplete_details: reason ? { reason } : null }
  return [...events, { type: reason ? 'response.incomplete' : 'response.completed', response }]
}

function messages({ think, text, calls = [], ending }) {
  const usage = {
    input_tokens: 10,
    cache_read_input_tokens: 60,
    cache_creation_input_tokens: 30,
    output_tokens: 1,
  }
  const blocks = [
    think && [
      { type: 'thinking', thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: think },
      { type: 'signature_delta', signature: signatureOf(think) },
    ],
    text && [
      { type: 'text', text: '' },
      { type: 'text_delta', text },
    ],
    ...calls.map((call) => [
      { type: 'tool_use', id: call.id, name: call.name, input: {} },
      { type: 'input_json_delta', partial_json: argumentsOf(call) },
    ]),
  ].filter(Boolean)
  const stop_reason =
    { length: 'max_tokens', filter: 'refusal' }[ending] ?? (calls.length ? 'tool_use' : 'end_turn')
  return [
    { type: 'message_start', message: { id: 'm', usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason },
      usage: { output_tokens: 9, output_tokens_details: { thinking_tokens: 4 } },
    },
    { type: 'message_stop' },
  ]
}

export const STREAMS = { 'chat-completions': chatCompletions, responses, messages }
export const APIS = Object.keys(STREAMS)
