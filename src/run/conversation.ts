import type { AssistantMessage } from '@ag-ui/core'
import type { RunSettings } from '../config/config.ts'
import type { Limits } from '../config/limits.ts'
import type { PageContextEntry } from '../config/page-context.ts'
import { createModel } from '../model/create.ts'
import { abridge } from '../model/history/abridge.ts'
import { countChatMessages, fitHistory } from '../model/history/fit.ts'
import { toPromptMessages } from '../model/history/messages.ts'
import { readRecent, type Chat } from '../model/history/recent.ts'
import { skippedKinds, withPageContext } from '../model/history/user-parts.ts'
import type { Model, ModelCall, Prompt, PromptMessage, ToolDefinition } from '../model/model.ts'
import { withHeldOutput } from '../model/wrappers/hold.ts'
import type { Message, RunEvent } from '../protocol/events.ts'
import { applyEvent, toolCallsOf } from '../protocol/transcript.ts'
import { AnswerWriter, type OnCall } from './answer-writer.ts'
import { RunObserver, type ObserverContext } from './model-observer.ts'

export interface ConversationContext extends ObserverContext {
  settings: Pick<RunSettings, 'models' | 'systemPrompt'>
  limits: Limits
  threadId: string
  traceparent: string | undefined
  pageContext?: PageContextEntry[]
  signal: AbortSignal
}

/** What the tools bring to a step. */
export interface Offer {
  tools(history: Iterable<Message>): ToolDefinition[]
  /** From the servers whose `instructions` the operator has switched on. */
  instructions(): string[]
  onCall: OnCall
}

/** What a prompt has before its messages. */
type Prefix = Pick<Prompt, 'system' | 'tools'>

/** A run's chat with the model: the recent turns, and what the run adds to them. */
export class Conversation {
  readonly #history: Message[]
  /** Whether the chat has turns before those of `#history`. */
  readonly #hasOlderTurns: boolean
  readonly #droppedCalls: () => Message[]
  /** Messages that the run is still writing. They join the history at the next step. */
  readonly #added: Message[] = []
  readonly #context: ConversationContext
  readonly #observer: RunObserver
  readonly #model: Model

  constructor(chat: Chat, context: ConversationContext) {
    const { messages, trimmed, droppedCalls } = readRecent(chat, context.limits)
    this.#history = messages
    this.#hasOlderTurns = trimmed
    this.#droppedCalls = droppedCalls
    this.#context = context
    this.#observer = new RunObserver(context)
    this.#model = createModel(context.settings.models, context.limits, this.#observer)
  }

  record(event: RunEvent): void {
    applyEvent(this.#added, event)
  }

  /**
   * Streams the model's next answer, and returns its tool calls once it is whole.
   * @param hold The output waits for this. If the offer has changed by then, there is no answer,
   * and the result is `undefined`.
   */
  async ask(offer: Offer, hold?: Promise<unknown>): Promise<ModelCall[] | undefined> {
    const { threadId, traceparent, signal, emit } = this.#context
    const messages = this.#promptMessages()
    const prefix = this.#prefix(offer)
    const isConfirmed = hold?.then(() => isSamePrefix(prefix, this.#prefix(offer)))
    const model = isConfirmed ? withHeldOutput(this.#model, isConfirmed) : this.#model
    const answer = new AnswerWriter(emit, offer.onCall, callIdsOf(this.#history))
    let failure: unknown
    try {
      const prompt = { ...prefix, messages, threadId, traceparent }
      await model.stream(prompt, signal, (part) => answer.write(part))
      return (await isConfirmed) === false ? undefined : answer.calls
    } catch (error) {
      throw (failure = error)
    } finally {
      answer.end()
      this.#observer.reportFailuresBesides(failure)
    }
  }

  /** Makes the history show a recorded call as it was, whatever the client did to its copy. */
  restore({ id, name, arguments: text }: ModelCall): void {
    const holds = (message: Message) =>
      message.role === 'assistant' && message.toolCalls?.some((call) => call.id === id)
    const recorded = { id, type: 'function' as const, function: { name, arguments: text } }
    const index = this.#history.findLastIndex(holds)
    const answer = this.#history[index] as AssistantMessage | undefined
    if (!answer) {
      this.#history.push({ id: crypto.randomUUID(), role: 'assistant', toolCalls: [recorded] })
      return
    }
    const toolCalls = answer.toolCalls?.map((call) =>
      call.id === id ? { ...call, ...recorded } : call,
    )
    this.#history[index] = { ...answer, toolCalls }
  }

  #prefix({ tools, instructions }: Offer): Prefix {
    const texts = [this.#context.settings.systemPrompt, ...instructions()]
    const system = texts.filter(Boolean).join('\n\n') || undefined
    return { system, tools: tools(this.#withDroppedCalls()) }
  }

  /** A generator, so that dropped turns are read only if tool search looks at the history. */
  *#withDroppedCalls(): Generator<Message> {
    yield* this.#droppedCalls()
    yield* this.#history
  }

  #promptMessages(): PromptMessage[] {
    const { limits, pageContext = [] } = this.#context
    for (const message of this.#added.splice(0)) this.#history.push(abridge(message, limits))
    const whole = withPageContext(toPromptMessages(this.#history), pageContext)
    const fitted = fitHistory(whole, limits.historyChars)

    if (this.#hasOlderTurns || fitted.length < whole.length) {
      this.#observer.onTrimmed(countChatMessages(fitted))
    }
    const latest = this.#history.findLast((message) => message.role === 'user')
    this.#observer.onSkipped(skippedKinds(latest?.content ?? ''))
    return fitted
  }
}

function isSamePrefix(one: Prefix, other: Prefix): boolean {
  const isSame = (tool: ToolDefinition, index: number) =>
    tool === other.tools[index] || JSON.stringify(tool) === JSON.stringify(other.tools[index])
  return (
    one.system === other.system &&
    one.tools.length === other.tools.length &&
    one.tools.every(isSame)
  )
}

function callIdsOf(history: readonly Message[]): Set<string> {
  const calls = history.flatMap(toolCallsOf)
  return new Set(calls.map((call) => call.id))
}
