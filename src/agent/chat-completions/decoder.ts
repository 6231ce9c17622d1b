import { EventType, type AdapterYieldChunk as Chunk } from '@tanstack/ai'
import type { Endpoint } from '../../config/model.ts'
import { RunError } from '../../util/errors.ts'
import { isRecord, parseJson } from '../../util/json.ts'
import { withoutKey } from './post.ts'
import { CallAssembler, type CallDelta } from './tool-calls.ts'

interface Usage {
  prompt_tokens?: number
  completion_tokens?: number
  total_tokens?: number
  prompt_tokens_details?: { cached_tokens?: number } | null
  completion_tokens_details?: { reasoning_tokens?: number } | null
}

interface CompletionChunk {
  error?: unknown
  usage?: Usage | null
  choices?: {
    finish_reason?: string | null
    delta?: {
      content?: unknown
      refusal?: unknown
      reasoning?: unknown
      reasoning_content?: unknown
      tool_calls?: CallDelta[] | null
    } | null
  }[]
}

/** The step gives messages their real ids. */
const messageId = 'answer'

/** Turns the `data` of chat-completion events into adapter chunks. Does no I/O. */
export class CompletionDecoder {
  done = false
  #chunks: Chunk[] = []
  #finishReason: string | undefined
  #usage: Usage | undefined
  readonly #calls = new CallAssembler((chunk) => this.#chunks.push(chunk))
  readonly #endpoint: Endpoint

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint
  }

  feed(data: string): void {
    if (data === '[DONE]') this.done = true
    if (this.done || !data) return
    const parsed = parseJson(data)
    if (!isRecord(parsed)) throw this.#error('The model sent something that is not JSON.', data)
    const { error, usage, choices }: CompletionChunk = parsed
    const { delta, finish_reason } = choices?.[0] ?? {}
    if (error || finish_reason === 'error') throw this.#error('The model reported an error.', data)

    this.#usage = usage ?? this.#usage
    this.#finishReason = finish_reason || this.#finishReason
    if (!delta) return
    this.#text(EventType.REASONING_MESSAGE_CONTENT, delta.reasoning_content || delta.reasoning)
    this.#text(EventType.TEXT_MESSAGE_CONTENT, delta.content || delta.refusal)
    for (const call of delta.tool_calls ?? []) this.#calls.feed(call)
  }

  /** The chunks since the last call. */
  take(): Chunk[] {
    const chunks = this.#chunks
    this.#chunks = []
    return chunks
  }

  /** Nothing, if the stream never said why it ended. */
  end(): Chunk[] {
    const reason = this.#finishReason
    if (!reason) return []
    const finishReason = reason === 'length' || reason === 'content_filter' ? reason : 'stop'
    const usage = this.#usage && toUsage(this.#usage)
    return [{ type: EventType.RUN_FINISHED, threadId: '', runId: '', finishReason, usage }]
  }

  #text(
    type: EventType.TEXT_MESSAGE_CONTENT | EventType.REASONING_MESSAGE_CONTENT,
    delta: unknown,
  ) {
    if (delta && typeof delta === 'string') this.#chunks.push({ type, messageId, delta })
  }

  #error(message: string, data: string): RunError {
    return new RunError('model_error', message, { cause: withoutKey(data, this.#endpoint) })
  }
}

function toUsage(usage: Usage) {
  const { prompt_tokens: promptTokens = 0, completion_tokens: completionTokens = 0 } = usage
  return {
    promptTokens,
    completionTokens,
    totalTokens: usage.total_tokens ?? promptTokens + completionTokens,
    promptTokensDetails: { cachedTokens: usage.prompt_tokens_details?.cached_tokens },
    completionTokensDetails: { reasoningTokens: usage.completion_tokens_details?.reasoning_tokens },
  }
}
