import type { AdapterYieldChunk, AnyTextAdapter, TextOptions } from '@tanstack/ai'
import type { Limits } from '../../config/limits.ts'
import type { Endpoint } from '../../config/model.ts'
import { ignore } from '../../util/async.ts'
import { RunError } from '../../util/errors.ts'
import { CompletionDecoder } from './decoder.ts'
import { postCompletion } from './post.ts'

/**
 * A TanStack AI adapter for OpenAI-compatible endpoints. The stock one rewrites tool schemas,
 * passes providers' error text on, and brings the whole OpenAI SDK.
 */
export function chatCompletionsAdapter(endpoint: Endpoint, limits: Limits): AnyTextAdapter {
  async function* chatStream(options: TextOptions): AsyncGenerator<AdapterYieldChunk> {
    const body = await postCompletion(endpoint, options)
    const decoder = new CompletionDecoder(endpoint, limits.bodyBytes, options.tools?.length ?? 0)
    // In workerd a reader takes half the CPU of the stream's async iterator.
    const reader = body.getReader()
    try {
      while (!decoder.done) {
        const { value: bytes } = await reader.read()
        if (!bytes) break
        decoder.feed(bytes)
        for (const chunk of decoder.take()) yield chunk
      }
    } catch (error) {
      // A broken connection shows as a missing finish reason.
      if (error instanceof RunError) {
        yield* decoder.take()
        throw error
      }
    } finally {
      reader.cancel().catch(ignore)
    }
    yield* decoder.end()
  }

  const adapter = { kind: 'text', name: 'chat-completions', model: endpoint.name, chatStream }
  // `structuredOutput` is left out: only a chat() with an output schema calls it.
  return adapter as unknown as AnyTextAdapter
}
