import type { TokenUsage } from '@ag-ui/core'
import type { AdapterYieldChunk as Chunk, AnyTextAdapter, TextOptions } from '@tanstack/ai'
import type { Limits } from '../config/limits.ts'
import { Queue, unlessAborted } from '../util/async.ts'
import { RunError } from '../util/errors.ts'
import { retryDelayMs, tooLarge } from './failures.ts'
import { createDeltaMerger } from './merge-deltas.ts'

/** What a chunk costs besides its text, so an endless run of tiny ones ends too. */
const CHUNK_OVERHEAD = 16

type Pass = (chunk: Chunk) => Promise<void> | undefined

interface Supervision {
  limits: Limits
  signal: AbortSignal
  /** Called here, as `chat()` keeps the usage of an answer that fails to itself. */
  onUsage(usage: TokenUsage): void
}

/**
 * Wraps any adapter for one step of `chat()`: merges its deltas, holds it to the limits, and
 * throws a `RunError` unless its answer ends whole.
 */
export function supervise(adapter: AnyTextAdapter, supervision: Supervision): AnyTextAdapter {
  async function* chatStream(options: TextOptions): AsyncGenerator<Chunk> {
    const request = new AbortController()
    const stop = () => request.abort(supervision.signal.reason)
    supervision.signal.throwIfAborted()
    supervision.signal.addEventListener('abort', stop)

    const chunks = new Queue<Chunk>()
    const merger = createDeltaMerger((chunk) => chunks.push(chunk))
    const reading = readWithRetries(adapter, options, supervision, request, merger.push)
    const ended = unlessAborted(reading, request.signal).finally(() => {
      merger.end()
      chunks.close()
    })
    ended.catch(stop)

    let whole = false
    try {
      yield* chunks
      await ended
      whole = true
    } finally {
      supervision.signal.removeEventListener('abort', stop)
      // The reader may have given up, too.
      if (!whole) stop()
    }
  }
  return Object.create(adapter, { chatStream: { value: chatStream } })
}

/** Tries again only while nothing has been passed on. A wait in between is not silence. */
async function readWithRetries(
  adapter: AnyTextAdapter,
  options: TextOptions,
  supervision: Supervision,
  request: AbortController,
  pass: Pass,
): Promise<void> {
  const { signal } = request
  let hasOutput = false
  for (let retries = 0; ; retries++) {
    const idle = watchIdle(supervision.limits.modelIdleSeconds, request)
    let wait: number | undefined
    try {
      const source = adapter.chatStream({ ...options, request: { signal } })
      return await readAnswer(source, supervision, (chunk) => {
        signal.throwIfAborted()
        hasOutput = true
        idle.touch()
        return pass(chunk)
      })
    } catch (error) {
      wait = hasOutput ? undefined : retryDelayMs(error, retries)
      if (wait === undefined) throw error
    } finally {
      idle.end()
    }
    await scheduler.wait(wait, { signal })
  }
}

async function readAnswer(
  source: AsyncIterable<Chunk>,
  { limits, onUsage }: Supervision,
  pass: Pass,
) {
  let size = 0
  let finishReason: string | null | undefined
  for await (const chunk of source) {
    size += CHUNK_OVERHEAD + sizeOf(chunk)
    if (size > limits.bodyBytes) throw tooLarge()
    if (chunk.type === 'RUN_ERROR') {
      throw new RunError('model_error', 'The model reported an error.', { cause: chunk })
    }
    if (chunk.type === 'RUN_FINISHED') {
      finishReason = chunk.finishReason ?? chunk.metadata?.tanstack?.finishReason ?? 'stop'
      for (const usage of usagesOf(chunk)) onUsage(usage)
      // `stop` ends chat() here. The run executes the calls, whatever the reason given.
      await pass({ ...chunk, finishReason: 'stop', usage: undefined })
    } else {
      await pass(chunk)
    }
  }
  if (!finishReason) throw new RunError('model_stream_cut', "The model's answer broke off.")
  if (finishReason === 'length') {
    throw new RunError('model_length', "The answer reached the model's token limit.")
  }
  if (finishReason === 'content_filter') {
    throw new RunError('model_content_filter', "The provider's content filter stopped the answer.")
  }
}

function sizeOf(chunk: Chunk): number {
  if (typeof chunk.delta === 'string') return chunk.delta.length
  const isKept = chunk.type === 'REASONING_ENCRYPTED_VALUE' || chunk.type === 'TOOL_CALL_START'
  return isKept ? JSON.stringify(chunk).length : 0
}

function usagesOf({ usage }: Extract<Chunk, { type: 'RUN_FINISHED' }>): TokenUsage[] {
  if (!usage || Array.isArray(usage)) return usage ?? []
  return [
    {
      inputTokens: usage.promptTokens,
      outputTokens: usage.completionTokens,
      totalTokens: usage.totalTokens,
      reasoningTokens: usage.completionTokensDetails?.reasoningTokens,
      cachedInputTokens: usage.promptTokensDetails?.cachedTokens,
    },
  ]
}

/** One timer for the whole answer: resetting it for each token would cost more than the token. */
function watchIdle(seconds: number, request: AbortController) {
  let lastHeard = Date.now()
  let timer = setTimeout(check, seconds * 1000)
  function check(): void {
    const left = lastHeard + seconds * 1000 - Date.now()
    if (left > 0) timer = setTimeout(check, left)
    else
      request.abort(new RunError('model_timeout', `The model sent nothing for ${seconds} seconds.`))
  }
  return { touch: () => void (lastHeard = Date.now()), end: () => clearTimeout(timer) }
}
