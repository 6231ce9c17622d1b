// assistant-ui drops a call's `encryptedValue`, and joins the steps of a run into one message.
// Providers refuse both. It does keep a reasoning message's `encryptedValue`, so a record of each
// signed step travels there, and the step is put together again when the history comes back.
import type { AssistantMessage, ToolCall } from '@ag-ui/core'
import * as z from 'zod'
import type { Message, RunEvent } from '../../protocol/events.ts'
import { parseJson } from '../../util/json.ts'

const PREFIX = '{"stepCalls":'
/** Of the JSON of one record. It allows for a step of a thousand calls. */
const MAX_VALUES = 10_000

const recordSchema = z.object({
  stepCalls: z.array(z.object({ id: z.string(), signature: z.string().optional() })),
  /** The ids of the step's reasoning messages, in order. The last one carries the record. */
  reasoningIds: z.array(z.string()),
  /** That message's own `encryptedValue`. */
  signature: z.string().optional(),
})

type StepRecord = z.output<typeof recordSchema>

/** Passes on a run's events, and adds a record to each step that has calls and a signature. */
export function withStepRecords(deliver: (event: RunEvent) => void): (event: RunEvent) => void {
  let callIds: string[] = []
  let reasoningIds: string[] = []
  /** By the id of the call or of the reasoning message. */
  const signatures = new Map<string, string>()

  function addEmptyReasoning(): string {
    const messageId = crypto.randomUUID()
    reasoningIds.push(messageId)
    deliver({ type: 'REASONING_START', messageId })
    deliver({ type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' })
    return messageId
  }

  function addRecord(): void {
    const existingId = reasoningIds.at(-1)
    const entityId = existingId ?? addEmptyReasoning()
    const encryptedValue = JSON.stringify({
      stepCalls: callIds.map((id) => ({ id, signature: signatures.get(id) })),
      reasoningIds,
      signature: signatures.get(entityId),
    } satisfies StepRecord)
    deliver({ type: 'REASONING_ENCRYPTED_VALUE', subtype: 'message', entityId, encryptedValue })
    if (existingId) return
    deliver({ type: 'REASONING_MESSAGE_END', messageId: entityId })
    deliver({ type: 'REASONING_END', messageId: entityId })
  }

  return (event) => {
    switch (event.type) {
      case 'TOOL_CALL_START':
        callIds.push(event.toolCallId)
        break
      case 'REASONING_MESSAGE_START':
        reasoningIds.push(event.messageId)
        break
      case 'REASONING_ENCRYPTED_VALUE':
        signatures.set(event.entityId, event.encryptedValue)
        break
      case 'TOOL_CALL_END':
        // A step's calls all end together, after its last signature.
        if (signatures.size > 0) addRecord()
        callIds = []
        reasoningIds = []
        signatures.clear()
    }
    deliver(event)
  }
}

/** Takes the records out of one turn's messages, and gives each recorded step its own message. */
export function restoreSteps(turn: Message[]): Message[] {
  if (!turn.some(hasRecord)) return turn
  const { messages, recorded } = takeRecords(turn)
  const reasoning = Map.groupBy(messages, (message) => message.role === 'reasoning' && message.id)
  const results = Map.groupBy(messages, (message) => message.role === 'tool' && message.toolCallId)

  const moved = new Set<Message>()
  function move(from: typeof results, id: string): Message[] {
    const found = from.get(id) ?? []
    from.delete(id)
    for (const message of found) moved.add(message)
    return found
  }

  function split(answer: AssistantMessage): Message[] {
    const steps = groupCalls(answer.toolCalls ?? [], recorded)
    // TanStack's client follows each record with an empty answer, which would hide the real one.
    if (steps.length === 0) return answer.content ? [answer] : []
    return steps.flatMap(({ record, toolCalls }, index) => [
      // `splice` empties the list, so a record's reasoning is looked up once.
      ...(record?.reasoningIds.splice(0) ?? []).flatMap((id) => move(reasoning, id)),
      // assistant-ui begins a new message at each text, so the text is the first step's.
      { ...answer, content: index === 0 ? answer.content : undefined, toolCalls },
      ...(index < steps.length - 1 ? toolCalls.flatMap(({ id }) => move(results, id)) : []),
    ])
  }

  const steps = messages.map((message) => message.role === 'assistant' && split(message))
  return messages.flatMap((message, index) => steps[index] || (moved.has(message) ? [] : message))
}

/** What the records say of each call, by its id. */
type RecordedCalls = Map<string, { record: StepRecord; signature: string | undefined }>

function hasRecord(message: Message): boolean {
  return message.role === 'reasoning' && Boolean(message.encryptedValue?.startsWith(PREFIX))
}

/** Leaves the messages as they were before they got their records. A broken record is dropped. */
function takeRecords(turn: Message[]): { messages: Message[]; recorded: RecordedCalls } {
  const recorded: RecordedCalls = new Map()
  const messages = turn.flatMap((message): Message | [] => {
    if (message.role !== 'reasoning' || !hasRecord(message)) return message
    const record = recordSchema.safeParse(parseJson(message.encryptedValue!, MAX_VALUES)).data
    for (const { id, signature } of record?.stepCalls ?? []) {
      recorded.set(id, { record: record!, signature })
    }
    const encryptedValue = record?.signature
    return message.content || encryptedValue ? { ...message, encryptedValue } : []
  })
  return { messages, recorded }
}

/** Signs the calls of one message again, and groups those that follow each other in one step. */
function groupCalls(calls: ToolCall[], recorded: RecordedCalls) {
  const steps: { record: StepRecord | undefined; toolCalls: ToolCall[] }[] = []
  for (const call of calls) {
    const { record, signature } = recorded.get(call.id) ?? {}
    if (steps.length === 0 || steps.at(-1)!.record !== record) steps.push({ record, toolCalls: [] })
    steps.at(-1)!.toolCalls.push({ ...call, encryptedValue: call.encryptedValue ?? signature })
  }
  return steps
}
