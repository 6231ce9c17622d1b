import { mapCalls, withValidCallIds } from '../calls.ts'
import type { ModelError } from '../errors.ts'
import type {
  AnsweredCall,
  DemandedField,
  Media,
  Prompt,
  PromptMessage,
  Reasoning,
  UserPart,
} from '../model.ts'
import { hasRiskySchema, withPlainSchema } from '../tool-schema/plain.ts'
import { NO_ANSWER, REFUSED, skippedNote } from './notes.ts'

/**
 * Something for which a provider may refuse a whole prompt: the tools' schemas, the calls' ids, a
 * missing field, or one signature, image, PDF or text, given by its value.
 */
export type Suspect = symbol | string
const SCHEMAS = Symbol('schemas')
const CALL_IDS = Symbol('call ids')
const MISSING: { field: DemandedField; suspect: Suspect }[] = [
  { field: 'reasoning_content', suspect: Symbol('no reasoning_content') },
  { field: 'thought_signature', suspect: Symbol('no thought_signature') },
]

/** What a refusal's words point to. Each list is added to those before it, until one helps. */
export function blamedBy({ messages, tools }: Prompt, error: ModelError): Suspect[][] {
  const words = typeof error.cause === 'string' ? error.cause : ''
  if (error.code === 'model_content_filter') return []
  const hasCalls = messages.some((message) => message.role === 'assistant' && message.calls[0])
  const missing = /missing|must be passed back/i.test(words)
    ? MISSING.filter(({ field }) => words.includes(field))
    : []
  return [
    missing.map(({ suspect }) => suspect),
    tools.length > 0 && /schema|grammar|\.parameters|function_?declarations/i.test(words)
      ? [SCHEMAS]
      : [],
    hasCalls && /(call|use).?id/i.test(words) ? [CALL_IDS] : [],
    ...(/image/i.test(words) ? mediaLists(messages, ['image']) : []),
    ...(/\b(pdf|file|document)|input_file/i.test(words) ? mediaLists(messages, ['document']) : []),
  ]
}

/** What else may be at fault. Each list is tried alone, and then all. */
export function guesses({ messages, tools }: Prompt, error: ModelError): Suspect[][] {
  const [earlierMedia, media] = mediaLists(messages, ['image', 'document'])
  const unanswered = unansweredTexts(messages)
  if (error.code === 'model_content_filter') return [[...earlierMedia, ...unanswered]]

  const signatures = messages
    .flatMap((message) => (message.role === 'user' ? [] : [...message.reasoning, ...message.calls]))
    .filter(({ signature }) => signature)
    .map(signatureKey)
  const schemas: Suspect[] = tools.some(hasRiskySchema) ? [SCHEMAS] : []
  const alone: Suspect[][] = [signatures, earlierMedia, unanswered, media, schemas]
  return [...alone, alone.flat()]
}

/** The prompt without these suspects. The model is told where media or a text was. */
export function without(prompt: Prompt, omitted: ReadonlySet<Suspect>): Prompt {
  if (omitted.size === 0) return prompt
  const unsigned = <T extends Reasoning | AnsweredCall>(item: T): T =>
    omitted.has(signatureKey(item)) ? { ...item, signature: undefined } : item
  const toNote = (part: UserPart, isLatest: boolean): UserPart => {
    if (part.type !== 'text') {
      return omitted.has(part.value) ? { type: 'text', text: skippedNote(part.type) } : part
    }
    return !isLatest && omitted.has(part.text) ? { type: 'text', text: REFUSED } : part
  }

  const latest = prompt.messages.findLastIndex(({ role }) => role === 'user')
  let messages = prompt.messages.map((message, index): PromptMessage => {
    if (message.role === 'assistant')
      return { ...message, reasoning: message.reasoning.map(unsigned) }
    return { ...message, content: message.content.map((part) => toNote(part, index === latest)) }
  })
  messages = mapCalls(messages, (call) => ({
    ...unsigned(call),
    result: omitted.has(call.result) ? REFUSED : call.result,
  }))
  if (omitted.has(CALL_IDS)) messages = withValidCallIds(messages, () => false)
  const tools = omitted.has(SCHEMAS) ? prompt.tools.map(withPlainSchema) : prompt.tools
  const demanded = MISSING.find(({ suspect }) => omitted.has(suspect))?.field
  return { ...prompt, messages, tools, demanded }
}

export function mediaOf(message: PromptMessage | undefined): Media[] {
  return message?.role === 'user' ? message.content.filter((part) => part.type !== 'text') : []
}

/** A signature alone may be the same for every step. */
function signatureKey(item: Reasoning | AnsweredCall): string {
  return `${'id' in item ? item.id : item.text}${item.signature}`
}

/** The last things that the model was sent in turns that ended with no answer. */
function unansweredTexts(messages: PromptMessage[]): string[] {
  return messages.flatMap((message, index) => {
    const next = messages[index + 1]
    if (next?.role !== 'assistant' || next.text !== NO_ANSWER) return []
    if (message.role === 'assistant') return message.calls.map((call) => call.result)
    return message.content.flatMap((part) => (part.type === 'text' ? part.text : []))
  })
}

/** The media of these kinds in earlier turns, and in all turns. */
function mediaLists(messages: PromptMessage[], kinds: Media['type'][]): [string[], string[]] {
  const latest = messages.findLastIndex(({ role }) => role === 'user')
  const valuesIn = (some: PromptMessage[]) =>
    some.flatMap(mediaOf).flatMap(({ type, value }) => (kinds.includes(type) ? value : []))
  return [valuesIn(messages.slice(0, latest)), valuesIn(messages)]
}
