import type {
  LanguageModelV2Usage,
  LanguageModelV4StreamPart as StreamPart,
  LanguageModelV4Usage,
  SharedV4ProviderOptions as ProviderOptions,
} from '@ai-sdk/provider'
import { toSource } from '../../protocol/sources.ts'
import type { Emit, Part } from '../model.ts'
import type { Signer } from '../signatures.ts'
import { usagePart } from '../usage.ts'
import { mergeOptions } from './options.ts'

const VAGUE_REASONS = ['other', 'unknown', 'interrupted']

/** Turns the parts of an AI SDK stream into ours. */
export class PartReader {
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
        this.finishReason = VAGUE_REASONS.includes(unified) ? raw : unified
        return this.#emit(toUsage(part.usage))
      }
      case 'source': {
        const source = toSource(part)
        return source && this.#emit({ type: 'source', ...source })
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
