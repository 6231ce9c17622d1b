// Reads a request of any format into one shape, and holds it to the rules of strict providers.

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('\n')
const imagesOf = (content) =>
  Array.isArray(content) ? content.filter(({ type }) => /image/.test(type)) : []
const said = (role, content) => ({ kind: role, text: textOf(content), images: imagesOf(content) })

const READERS = {
  'chat-completions': ({ messages, tools = [] }) => ({
    tools: tools.map(({ function: tool }) => ({ ...tool, schema: tool.parameters })),
    items: messages.flatMap(
      ({ role, content, tool_calls = [], tool_call_id, reasoning_content }) => {
        if (role === 'system') return []
        if (role === 'tool') return { kind: 'result', id: tool_call_id, text: content }
        return [
          ...(reasoning_content ? [{ kind: 'reasoning', text: reasoning_content }] : []),
          ...(content === null ? [] : [said(role, content)]),
          ...tool_calls.map(({ id, function: call }) => ({
            kind: 'call',
            id,
            name: call.name,
            args: JSON.parse(call.arguments),
          })),
        ]
      },
    ),
  }),
  responses: ({ input, tools = [] }) => ({
    tools: tools.map((tool) => ({ ...tool, schema: tool.parameters })),
    items: input.flatMap(({ type, call_id: id, ...item }) => {
      if (type === 'reasoning')
        return { kind: type, text: textOf(item.summary), signature: item.encrypted_content }
      if (type === 'function_call')
        return { kind: 'call', id, name: item.name, args: JSON.parse(item.arguments) }
      if (type === 'function_call_output') return { kind: 'result', id, text: item.output }
      return /system|developer/.test(item.role) ? [] : said(item.role, item.content)
    }),
  }),
  messages: ({ messages, tools = [] }) => ({
    tools: tools.map((tool) => ({ ...tool, schema: tool.input_schema })),
    items: messages.flatMap(({ role, content }) => {
      const of = (...types) => content.filter(({ type }) => types.includes(type))
      return [
        ...of('thinking').map(({ thinking, signature }) => ({
          kind: 'reasoning',
          text: thinking,
          signature,
        })),
        ...of('tool_result').map((block) => ({
          kind: 'result',
          id: block.tool_use_id,
          text: block.content,
        })),
        ...(of('text', 'image').length > 0 || content.length === 0
          ? [said(role, of('text', 'image'))]
          : []),
        ...of('tool_use').map(({ id, name, input }) => ({ kind: 'call', id, name, args: input })),
      ]
    }),
  }),
}

export function readRequest(api, body) {
  const { items, tools } = READERS[api](body)
  const turn = items.slice(items.findLastIndex(({ kind }) => kind === 'user'))
  return {
    api,
    body,
    tools,
    items,
    /** Such as "user call result assistant". */
    order: items.map(({ kind }) => kind).join(' '),
    of: (kind) => items.filter((item) => item.kind === kind),
    prompt: turn[0]?.text,
    step: turn.filter(({ kind }, at) => kind === 'result' && turn[at - 1].kind === 'call').length,
  }
}

const STEP = '(reasoning )*(assistant )?(call )+(result )+'
const ORDER = new RegExp(`^(user (${STEP})*(reasoning )*assistant )*user (${STEP})*$`)

/** Why a strict provider would refuse the request, if it would. */
export function faultIn({ api, body, tools, items, order, of }) {
  const ids = of('call').map(({ id }) => id)
  const names = (schema) =>
    Object.entries(schema?.properties ?? {}).flatMap(([name, inner]) => [name, ...names(inner)])
  const patterns =
    JSON.stringify(tools.map(({ schema }) => schema)).match(/"pattern":"[^"]*"/g) ?? []
  const faults = {
    'Roles are out of order': !ORDER.test(`${order} `),
    'Each call needs its result':
      ids.join() !==
      of('result')
        .map(({ id }) => id)
        .join(),
    'A call has a bad key':
      new Set(ids).size < ids.length || ids.some((id) => !/^[\w-]{1,40}$/.test(id)),
    'A call has a bad name or input': of('call').some(
      ({ name, args }) => !/^[\w-]{1,64}$/.test(name) || args?.constructor !== Object,
    ),
    'A text is blank': items.some(
      ({ kind, text, images }) =>
        /user|assistant|result/.test(kind) && !text.trim() && !images?.length,
    ),
    'The body is not valid Unicode': /(?<!\\)\\ud[89a-f]/i.test(JSON.stringify(body)),
    'Invalid signature':
      api !== 'chat-completions' &&
      of('reasoning').some(({ text, signature }) => signature !== `signed:${text}`),
    'Property keys should match': tools.some(({ schema }) =>
      names(schema).some((name) => !/^[\w.-]{1,64}$/.test(name)),
    ),
    'Not a regex': patterns.some((pattern) => /\\p\{|\(\?[<=!]/.test(pattern)),
    'max_tokens is required': api === 'messages' && !body.max_tokens,
  }
  return Object.keys(faults).find((fault) => faults[fault])
}
