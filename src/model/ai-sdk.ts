import type {
  APICallError,
  LanguageModelV2Usage,
  LanguageModelV4,
  LanguageModelV4CallOptions as CallOptions,
  LanguageModelV4FilePart,
  LanguageModelV4Message as Message,
  LanguageModelV4StreamPart as StreamPart,
  LanguageModelV4Usage,
  SharedV4ProviderOptions as ProviderOptions,
} from '@ai-sdk/provider'
import type { AiSdkModel } from '../config/options.ts'
import { parseExactJson } from '../util/exact-json.ts'
import { isRecord } from '../util/json.ts'
import { withValidCallIds } from './calls.ts'
import { checkFinish, ModelError, unreachable } from './errors.ts'
import type { Emit, Image, Model, Part, PromptMessage } from './model.ts'
import { providerError } from './provider-errors.ts'
import { createSigner, type Signer } from './signatures.ts'
import { usagePart } from './usage.ts'

/** What the built-in formats do by default: store nothing at the provider, and cache the prompt. */
const PROVIDER_DEFAULTS: ProviderOptions = {
  openai: { store: false },
  azure: { store: false },
  anthropic: { cacheControl: { type: 'ephemeral' } },
}

/** An AI SDK language model as a `Model`. Versions 2 and 3 differ from 4 only where noted. */
export function aiSdkModel(given: AiSdkModel, options: Record<string, unknown>): Model {
  const model = given as LanguageModelV4
  const signer = createSigner(model.provider + model.modelId)
  const { reasoning_effort, max_completion_tokens, providerOptions, ...rest } = options
  const settings = {
    reasoning: reasoning_effort,
    maxOutputTokens: max_completion_tokens,
    ...rest,
    providerOptions: mergeOptions(PROVIDER_DEFAULTS, providerOptions as ProviderOptions),
  } as Partial<CallOptions>

  return {
    async stream({ system, messages, tools }, abortSignal, emit) {
      const prompt = withValidCallIds(messages).flatMap((message) =>
        toMessages(message, given, signer),
      )
      if (system) prompt.unshift({ role: 'system', content: system })
      const offered = tools.map((tool) => ({ type: 'function' as const, ...tool, strict: false }))
      const reader = new PartReader(emit, signer)
      try {
        const { stream } = await model.doStream({
          ...settings,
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

class PartReader {
  finishReason: string | undefined
  readonly #emit: Emit
  readonly #signer: Signer
  /** What the provider wants back with each open block of reasoning. */
  readonly #reasoning = new Map<string, ProviderOptions>()
  readonly #calls = new Set<string>()

  constructor(emit: Emit, signer: Signer) {
    this.#emit = emit
    this.#signer = signer
  }

  read(part: StreamPart): void {
    // The provider runs some tools itself, such as web search.
    if ('providerExecuted' in part && part.providerExecuted) return
    switch (part.type) {
      case 'text-delta':
        return part.delta ? this.#emit({ type: 'text', delta: part.delta }) : undefined
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.#readReasoning(part)
      case 'tool-input-start':
        return this.#startCall(part.id, part.toolName)
      case 'tool-input-delta':
        if (this.#calls.has(part.id))
          this.#emit({ type: 'call-delta', id: part.id, delta: part.delta })
        return
      case 'tool-call': {
        const { toolCallId: id, providerMetadata: options } = part
        this.#startCall(id, part.toolName)
        this.#emit({ type: 'call-input', id, arguments: part.input })
        if (options)
          this.#emit({ type: 'call-signature', id, signature: this.#signer.pack({ options }) })
        return
      }
      case 'finish': {
        // In version 2 the reason is text. With no reason of the provider's, the stream was cut.
        const reason = part.finishReason as typeof part.finishReason | string
        const { unified, raw } =
          typeof reason === 'string' ? { unified: reason, raw: undefined } : reason
        this.finishReason = unified === 'other' || unified === 'unknown' ? raw : unified
        return this.#emit(toUsage(part.usage))
      }
      case 'error':
        throw part.error
    }
  }

  #readReasoning(
    part: Extract<StreamPart, { type: `reasoning-${'start' | 'delta' | 'end'}` }>,
  ): void {
    if (part.providerMetadata) {
      this.#reasoning.set(
        part.id,
        mergeOptions(this.#reasoning.get(part.id), part.providerMetadata),
      )
    }
    if (part.type === 'reasoning-delta' && part.delta)
      this.#emit({ type: 'reasoning', delta: part.delta })
    if (part.type !== 'reasoning-end') return
    const signature = this.#signer.pack({ options: this.#reasoning.get(part.id) })
    this.#reasoning.delete(part.id)
    this.#emit({ type: 'reasoning-signature', signature })
  }

  #startCall(id: string, name: string): void {
    if (this.#calls.has(id)) return
    this.#calls.add(id)
    this.#emit({ type: 'call', id, name })
  }
}

function toMessages(message: PromptMessage, model: AiSdkModel, signer: Signer): Message[] {
  if (message.role === 'user') {
    const content = message.content.map((part) =>
      part.type === 'text' ? part : toFile(part, model),
    )
    return [{ role: 'user', content }]
  }
  const optionsOf = (signature: string | undefined) => {
    const options = signer.unpack(signature)?.options
    return isRecord(options) ? (options as ProviderOptions) : undefined
  }
  const content: Extract<Message, { role: 'assistant' }>['content'] = message.reasoning
    .filter(({ signature }) => signer.unpack(signature))
    .map(({ text, signature }) => ({
      type: 'reasoning',
      text,
      providerOptions: optionsOf(signature),
    }))
  if (message.text) content.push({ type: 'text', text: message.text })

  const results: Extract<Message, { role: 'tool' }>['content'] = []
  for (const { id, name, arguments: input, signature, result } of message.calls) {
    const call = { toolCallId: id, toolName: name }
    content.push({
      type: 'tool-call',
      ...call,
      input: parseExactJson(input),
      providerOptions: optionsOf(signature),
    })
    results.push({ type: 'tool-result', ...call, output: { type: 'text', value: result } })
  }
  const answer: Message = { role: 'assistant', content }
  return results.length > 0 ? [answer, { role: 'tool', content: results }] : [answer]
}

function toFile(
  { value, mimeType }: Image,
  { specificationVersion }: AiSdkModel,
): LanguageModelV4FilePart {
  const url = mimeType === undefined ? new URL(value) : undefined
  const tagged = url ? { type: 'url', url } : { type: 'data', data: value }
  // Before version 4, the data is not tagged.
  const data = specificationVersion === 'v4' ? tagged : (url ?? value)
  return {
    type: 'file',
    mediaType: mimeType ?? 'image/*',
    data: data as LanguageModelV4FilePart['data'],
  }
}

function toUsage(usage: LanguageModelV4Usage | LanguageModelV2Usage): Part {
  if (typeof usage.inputTokens === 'object') {
    const { inputTokens: input, outputTokens: output } = usage as LanguageModelV4Usage
    const { cacheRead, cacheWrite } = input
    return usagePart({
      input: input.total,
      output: output.total,
      reasoning: output.reasoning,
      cacheRead,
      cacheWrite,
    })
  }
  const flat = usage as LanguageModelV2Usage
  return usagePart({
    input: flat.inputTokens,
    output: flat.outputTokens,
    total: flat.totalTokens,
    reasoning: flat.reasoningTokens,
    cacheRead: flat.cachedInputTokens,
  })
}

function mergeOptions(base: ProviderOptions = {}, more: ProviderOptions = {}): ProviderOptions {
  const merged = Object.entries(more).map(([provider, own]) => [
    provider,
    { ...base[provider], ...own },
  ])
  return { ...base, ...Object.fromEntries(merged) }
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
