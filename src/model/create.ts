import type { Limits } from '../config/limits.ts'
import type { ModelConfig } from '../config/model.ts'
import type { ModelApi } from '../config/options.ts'
import { aiSdkModel } from './ai-sdk/index.ts'
import { chatCompletions } from './chat-completions/index.ts'
import { messages } from './messages/index.ts'
import type { Model, ModelObserver } from './model.ts'
import { responses } from './responses/index.ts'
import { tanstackModel } from './tanstack.ts'
import { endpointModel } from './wire/endpoint.ts'
import type { WireFormat } from './wire/format.ts'
import { withFallback, type Candidate } from './wrappers/fallback.ts'
import { withLimits } from './wrappers/limits.ts'
import { withMergedDeltas } from './wrappers/merge-deltas.ts'
import { withRecovery } from './wrappers/recovery.ts'
import { withThinkTags } from './wrappers/think-tags.ts'
import { withFittedTools } from './wrappers/tool-schemas.ts'

const FORMATS: Record<ModelApi, WireFormat> = {
  'chat-completions': chatCompletions,
  responses,
  messages,
}

/** The model of one run: the configured ones in order, with all that applies to every format. */
export function createModel(
  configs: ModelConfig[],
  limits: Limits,
  observer: ModelObserver,
): Model {
  const candidates = configs.map((config) => {
    const { model, name, key } = connect(config, limits)
    const limited = withLimits(withThinkTags(model), name, limits, observer)
    return { model: withRecovery(limited, observer), name, key }
  })
  return withMergedDeltas(withFittedTools(withFallback(candidates, observer)))
}

function connect(config: ModelConfig, limits: Limits): Candidate {
  switch (config.kind) {
    case 'endpoint': {
      const model = endpointModel(config, FORMATS[config.api], limits.bodyBytes)
      return { model, name: config.name, key: `${config.url} ${config.name}` }
    }
    case 'tanstack': {
      const { name: provider, model: name } = config.adapter
      return {
        model: tanstackModel(config.adapter, config.options),
        name,
        key: `${provider} ${name}`,
      }
    }
    case 'ai-sdk': {
      const { provider, modelId: name } = config.model
      return { model: aiSdkModel(config.model, config.options), name, key: `${provider} ${name}` }
    }
  }
}
