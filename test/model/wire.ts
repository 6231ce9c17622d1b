// Pieces of a chat-completions stream, and of a client's history.

export const callDelta = (fields: object, name?: unknown, args?: unknown) => ({
  delta: { tool_calls: [{ ...fields, function: { name, arguments: args } }] },
})

export const event = (delta: object, finish: string | null = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}`

export const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`

/** Far more than any limit in these tests lets through. */
export function* endless<Piece>(piece: Piece): Generator<Piece> {
  for (let count = 0; count < 20_000; count++) yield piece
}

export const answer = (content: unknown, toolCalls?: object[]) => ({
  id: crypto.randomUUID(),
  role: 'assistant',
  content,
  toolCalls,
})

export const toolCall = (id: string, name = 'crm__lookup', args = '{}') => ({
  id,
  type: 'function',
  function: { name, arguments: args },
})

export const toolResult = (toolCallId: string, content: unknown) => ({
  id: crypto.randomUUID(),
  role: 'tool',
  toolCallId,
  content,
})
