import type { AssistantMessage } from '@ag-ui/core'
import type { ModelCall } from '../model/model.ts'
import { abridge, recentTurns } from '../model/history.ts'
import { runStep, type Step } from '../model/step.ts'
import type { PageContextEntry } from '../config/page-context.ts'
import type { Limits } from '../config/limits.ts'
import type { Message, RunEvent } from '../protocol/events.ts'
import { applyEvent } from '../protocol/transcript.ts'
import type { RunSummary } from './summary.ts'

export interface ConversationContext extends Pick<
  Step,
  'settings' | 'limits' | 'threadId' | 'signal' | 'emit'
> {
  summary: RunSummary
  pageContext?: PageContextEntry[]
  report?(error: unknown): void
}

/** What the model gets to see of a chat: its recent turns, and what the run adds. */
export class Conversation {
  #earlier: Message[]
  #added: Message[] = []
  #trimmed: boolean
  readonly #limits: Limits
  readonly #context: ConversationContext

  constructor(newestFirst: Iterable<Message>, context: ConversationContext) {
    const { limits } = (this.#context = context)
    const abridged = Iterator.from(newestFirst).map((message) => abridge(message, limits))
    const { messages, trimmed } = recentTurns(abridged, limits)
    this.#earlier = messages
    this.#trimmed = trimmed
    this.#limits = limits
  }

  record(event: RunEvent): void {
    applyEvent(this.#added, event)
  }

  /** Streams the model's next answer, and returns its tool calls. */
  ask({ tools, onCall }: Pick<Step, 'tools' | 'onCall'>): Promise<ModelCall[]> {
    const { summary, ...step } = this.#context
    const { messages: history, trimmed } = this.#next()
    if (trimmed)
      step.emit({
        type: 'CUSTOM',
        name: 'history_trimmed',
        value: { keptMessages: history.length },
      })
    return runStep({ ...step, history, tools, onCall, onUsage: (usage) => summary.addUsage(usage) })
  }

  /** The history for the next step, and whether turns were dropped since the last one. */
  #next(): { messages: Message[]; trimmed: boolean } {
    let trimmed = this.#trimmed
    this.#trimmed = false
    if (this.#added.length > 0) {
      const added = this.#added.splice(0).map((message) => abridge(message, this.#limits))
      const history = recentTurns(this.#earlier.concat(added).reverse(), this.#limits)
      this.#earlier = history.messages
      trimmed ||= history.trimmed
    }
    return { messages: this.#earlier, trimmed }
  }

  /** Makes the history show a recorded call as it was, whatever the client did to its copy. */
  restore({ id, name, arguments: text }: ModelCall): void {
    const holds = (message: Message) =>
      message.role === 'assistant' && message.toolCalls?.some((call) => call.id === id)
    const recorded = { id, type: 'function' as const, function: { name, arguments: text } }
    const index = this.#earlier.findLastIndex(holds)
    const answer = this.#earlier[index] as AssistantMessage | undefined
    if (!answer) {
      this.#earlier.push({ id: crypto.randomUUID(), role: 'assistant', toolCalls: [recorded] })
      return
    }
    const toolCalls = answer.toolCalls?.map((call) =>
      call.id === id ? { ...call, ...recorded } : call,
    )
    this.#earlier[index] = { ...answer, toolCalls }
  }
}

/** The calls of the last answer that have no result, as after a pause or a stop. */
export function unansweredCallIds(messages: Message[]): string[] {
  const index = messages.findLastIndex((message) => message.role === 'assistant')
  const answered = new Set(
    messages.slice(index + 1).map((message) => message.role === 'tool' && message.toolCallId),
  )
  const calls = (messages[index] as AssistantMessage | undefined)?.toolCalls ?? []
  return calls.map((call) => call.id).filter((id) => !answered.has(id))
}
