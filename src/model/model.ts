import type { TokenUsage } from '@ag-ui/core'
import type { Source } from '../protocol/sources.ts'
import type { ModelError } from './errors.ts'

/** A language model, in any wire format. Nothing that it is given holds metadata. */
export interface Model {
  /**
   * Streams one answer into `emit`. It resolves once the answer is whole, and otherwise rejects
   * with a `ModelError` or the signal's reason. What `emit` throws ends the answer.
   */
  stream(prompt: Prompt, signal: AbortSignal, emit: Emit): Promise<void>
}

export interface Prompt {
  /** Some providers route a chat's requests to one cache by it. */
  threadId: string
  traceparent: string | undefined
  system: string | undefined
  /** In an order that strict providers take: a user begins, and the last word is not the model's. */
  messages: PromptMessage[]
  tools: ToolDefinition[]
  /** Set once the provider has refused a history for the lack of this field. */
  demanded?: DemandedField
}

/** Fields of chat completions that some providers want even on steps that another model made. */
export type DemandedField = 'reasoning_content' | 'thought_signature'

export type PromptMessage = UserMessage | AssistantMessage

export interface UserMessage {
  role: 'user'
  /** Never empty, and no text is blank. */
  content: UserPart[]
}

export type UserPart = { type: 'text'; text: string } | Media

/** `value` is base64 if there is a `mimeType`, and otherwise a URL. */
export type Media =
  | { type: 'image'; value: string; mimeType: string | undefined }
  | { type: 'document'; value: string; mimeType: 'application/pdf'; filename: string }

/** One step of the model. Each call holds its result, so neither can be sent without the other. */
export interface AssistantMessage {
  role: 'assistant'
  reasoning: Reasoning[]
  text: string
  calls: AnsweredCall[]
}

export interface Reasoning {
  text: string
  /** What the provider wants back with it. It travels as AG-UI's `encryptedValue`. */
  signature: string | undefined
}

export interface AnsweredCall extends ModelCall {
  signature: string | undefined
  result: string
}

/** A tool as the model sees it. There is no way to run it from here. */
export interface ToolDefinition {
  name: string
  description: string
  inputSchema: Record<string, unknown>
}

/** A call that the model made. */
export interface ModelCall {
  id: string
  name: string
  /** JSON text, if the model got it right. */
  arguments: string
}

export type Emit = (part: Part) => void

/** A piece of an answer. A call's `id` is unique in its answer. */
export type Part =
  | Delta
  /** Ends a block of reasoning. */
  | { type: 'reasoning-signature'; signature: string }
  | { type: 'call'; id: string; name: string }
  /** All of a call's arguments. They replace any that were streamed. */
  | { type: 'call-input'; id: string; arguments: string }
  | { type: 'call-signature'; id: string; signature: string }
  /** A page that the answer cites. */
  | ({ type: 'source' } & Source)
  /** The count of this request so far. A later one replaces it. */
  | { type: 'usage'; usage: TokenUsage }

export type Delta =
  | { type: 'text' | 'reasoning'; delta: string; id?: undefined }
  | { type: 'call-delta'; delta: string; id: string }

export interface RequestUsage {
  /** What the provider said, if anything. */
  reported: TokenUsage | undefined
  /** The same, unless the provider's count is missing or was cut short. Then it is an estimate. */
  billed: TokenUsage & { estimated?: true }
}

export type MediaKind = 'image' | 'audio' | 'video' | 'document'

/** Hears what happens around a run's answers. Models are given by name. */
export interface ModelObserver {
  /** Once for each request that may be billed, whether it failed or not. */
  onUsage(model: string, usage: RequestUsage): void
  onAnswer(model: string): void
  /** A request failed. Another try, or another model, may follow. */
  onFailure(model: string, error: ModelError): void
  /** The model got only the latest turns. */
  onTrimmed(keptMessages: number): void
  /** The model did not get these parts of the latest user message. */
  onSkipped(kinds: MediaKind[]): void
}
