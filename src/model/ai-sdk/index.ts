import type { APICallError, LanguageModelV4 } from '@ai-sdk/provider'
import type { AiSdkModel } from '../../config/options.ts'
import { withValidCallIds } from '../calls.ts'
import { checkFinish, ModelError, unreachable } from '../errors.ts'
import type { Model } from '../model.ts'
import { providerError } from '../provider-errors.ts'
import { createSigner } from '../signatures.ts'
import { toCallOptions } from './options.ts'
import { toMessages } from './prompt.ts'
import { PartReader } from './reader.ts'

/** An AI SDK language model as a `Model`. Versions 2 and 3 differ from 4 only where noted. */
export function aiSdkModel(given: AiSdkModel, options: Record<string, unknown>): Model {
  const model = given as LanguageModelV4
  const signer = createSigner(model.provider + model.modelId)
  const settings = toCallOptions(options)

  return {
    async stream({ traceparent, system, messages, tools }, abortSignal, emit) {
      const prompt = withValidCallIds(messages).flatMap((message) =>
        toMessages(message, given, signer),
      )
      if (system) prompt.unshift({ role: 'system', content: system })
      const offered = tools.map((tool) => ({ type: 'function' as const, ...tool, strict: false }))
      const reader = new PartReader(emit, signer)
      try {
        const { stream } = await model.doStream({
          ...settings,
          headers: { ...settings.headers, traceparent },
          prompt,
          tools: offered,
          abortSignal,
        })
        for await (const part of stream) reader.read(part)
      } catch (error) {
        throw error instanceof ModelError ? error : explain(error, tools.length)
      }
      checkFinish(reader.finishReason)
    },
  }
}

function explain(error: unknown, toolCount: number): ModelError {
  const {
    name,
    message,
    statusCode: status,
    responseBody,
    responseHeaders,
    isRetryable,
  } = Object(error) as APICallError
  if (name === 'AI_APICallError' && !status && isRetryable) return unreachable(error)
  const text =
    responseBody || JSON.stringify({ error: error instanceof Error ? { message } : error })
  return providerError({ status, text, headers: new Headers(responseHeaders) }, toolCount)
}
