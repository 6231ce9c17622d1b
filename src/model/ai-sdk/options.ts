import type {
  LanguageModelV4CallOptions as CallOptions,
  SharedV4ProviderOptions as ProviderOptions,
} from '@ai-sdk/provider'

/** What the built-in formats do by default: store nothing at the provider, and cache the prompt. */
const PROVIDER_DEFAULTS: ProviderOptions = {
  openai: { store: false },
  azure: { store: false },
  anthropic: { cacheControl: { type: 'ephemeral' } },
}

/** The operator's options as an AI SDK call's. */
export function toCallOptions(options: Record<string, unknown>): Partial<CallOptions> {
  const { reasoning_effort, max_completion_tokens, providerOptions, ...rest } = options
  return {
    reasoning: reasoning_effort,
    maxOutputTokens: max_completion_tokens,
    ...rest,
    providerOptions: mergeOptions(PROVIDER_DEFAULTS, providerOptions as ProviderOptions),
  } as Partial<CallOptions>
}

export function mergeOptions(
  base: ProviderOptions = {},
  more: ProviderOptions = {},
): ProviderOptions {
  const merged = Object.entries(more).map(([provider, own]) => [
    provider,
    { ...base[provider], ...own },
  ])
  return { ...base, ...Object.fromEntries(merged) }
}
