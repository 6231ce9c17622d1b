import type { AdapterYieldChunk as Chunk, AnyTextAdapter, TextOptions } from '@tanstack/ai'
import type { Limits } from '../config/limits.ts'
import { Queue, unlessAborted } from '../util/async.ts'
import { RunError } from '../util/errors.ts'
import { createDeltaMerger } from './merge-deltas.ts'

/** What a chunk costs besides its text, so an endless run of tiny ones ends too. */
const CHUNK_OVERHEAD = 16

/**
 * Wraps any adapter for one step of `chat()`: merges its deltas, holds it to the limits, and
 * throws a `RunError` unless its answer ends whole.
 */
export function supervise(
  adapter: AnyTextAdapter,
  limits: Limits,
  signal: AbortSignal,
): AnyTextAdapter {
  async function* chatStream(options: TextOptions): AsyncGenerator<Chunk> {
    const request = new AbortController()
    const stop = () => request.abort(signal.reason)
    signal.throwIfAborted()
    signal.addEventListener('abort', stop)

    const chunks = new Queue<Chunk>()
    const merger = createDeltaMerger((chunk) => chunks.push(chunk))
    const idle = watchIdle(limits.modelIdleSeconds, request)
    const source = adapter.chatStream({ ...options, request: { signal: request.signal } })
    let failure: { error: unknown } | undefined
    unlessAborted(
      readAnswer(source, limits, (chunk) => {
        idle.touch()
        merger.push(chunk)
      }),
      request.signal,
    )
      .catch((error: unknown) => {
        failure = { error }
        request.abort()
      })
      .finally(() => {
        signal.removeEventListener('abort', stop)
        idle.end()
        merger.end()
        chunks.close()
      })

    yield* chunks
    if (failure) throw failure.error
  }
  return Object.create(adapter, { chatStream: { value: chatStream } })
}

async function readAnswer(
  source: AsyncIterable<Chunk>,
  limits: Limits,
  pass: (chunk: Chunk) => void,
) {
  let size = 0
  let finishReason: string | null | undefined
  for await (const chunk of source) {
    size += CHUNK_OVERHEAD + (typeof chunk.delta === 'string' ? chunk.delta.length : 0)
    if (size > limits.bodyBytes) {
      throw new RunError(
        'output_too_large',
        "The model's answer is larger than the bodyBytes limit.",
      )
    }
    if (chunk.type === 'RUN_ERROR') {
      throw new RunError('model_error', 'The model reported an error.', { cause: chunk })
    }
    if (chunk.type === 'RUN_FINISHED') {
      finishReason = chunk.finishReason ?? chunk.metadata?.tanstack?.finishReason ?? 'stop'
      // `stop` ends chat() here. The run executes the calls, whatever the reason given.
      pass({ ...chunk, finishReason: 'stop' })
    } else {
      pass(chunk)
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
