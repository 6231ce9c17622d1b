import type { AnyTextAdapter } from '@tanstack/ai'
import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { endpointFields, locate, readOptions, type Endpoint } from './endpoint.ts'
import { readJson } from './json.ts'
import type { AiSdkModel } from './options.ts'
import { invalidSetting, parseSetting, settingsObject, type Variables } from './parse.ts'
import { fillAllSecrets } from './secrets.ts'

type Options = Record<string, unknown>

/** One model that a run may ask. */
export type ModelConfig =
  | ({ kind: 'endpoint' } & Endpoint)
  | { kind: 'tanstack'; adapter: AnyTextAdapter; options: Options }
  | { kind: 'ai-sdk'; model: AiSdkModel; options: Options }

/** The settings that go with a model's name, each read when it is first needed. */
export interface ModelSettings {
  baseUrl(): unknown
  apiKey(): unknown
  api(): unknown
  headers(): unknown
  options(): unknown
}

const endpointSchema = settingsObject({ ...endpointFields, options: z.unknown().optional() })

/**
 * Reads `MODEL`, or the `model` option. `MODEL_OPTIONS` goes to the first model alone.
 * @param secrets Whether `${NAME}` in a model object reads a Worker secret.
 */
export function readModels(
  value: unknown,
  settings: ModelSettings,
  env: Variables,
  secrets: boolean,
): ModelConfig[] {
  const [first, ...rest] = [value].flat().map((model, index) => {
    const setting = Array.isArray(value) ? `model[${index}]` : 'model'
    return isRecord(model)
      ? readObject(setting, model, secrets && env)
      : readName(model, settings, env)
  })
  if (!first) throw invalidSetting('MODEL', 'is an empty list')
  const options = { ...readOptions('MODEL_OPTIONS', settings.options()), ...first.options }
  return [{ ...first, options }, ...rest]
}

/** Reads `MODEL_FALLBACKS`. A fallback takes nothing from the other settings. */
export function readFallbacks(value: unknown, env: Variables): ModelConfig[] {
  return [readJson('MODEL_FALLBACKS', value ?? [])]
    .flat()
    .map((model, index) => readEndpoint(`MODEL_FALLBACKS[${index}]`, model, env))
}

function readName(model: unknown, settings: ModelSettings, env: Variables): ModelConfig {
  const name = parseSetting('MODEL', endpointFields.name, model)
  // No default: it would send another provider's key and chats to the wrong company.
  if (settings.baseUrl() === undefined) {
    throw invalidSetting('MODEL_BASE_URL', 'is not set. For OpenAI it is https://api.openai.com/v1')
  }
  const headers = fillAllSecrets(
    'MODEL_HEADERS',
    readJson('MODEL_HEADERS', settings.headers()),
    env,
  )
  return {
    kind: 'endpoint',
    name,
    ...locate(
      parseSetting('MODEL_BASE_URL', endpointFields.baseUrl, settings.baseUrl()),
      parseSetting('MODEL_API', endpointFields.api, settings.api()),
    ),
    apiKey: parseSetting('MODEL_API_KEY', endpointFields.apiKey, settings.apiKey()),
    headers: parseSetting('MODEL_HEADERS', endpointFields.headers, headers),
    options: {},
  }
}

function readObject(setting: string, model: Options, env: Variables | false): ModelConfig {
  if ('chatStream' in model) {
    return { kind: 'tanstack', adapter: model as unknown as AnyTextAdapter, options: {} }
  }
  if (!('doStream' in model)) return readEndpoint(setting, model, env)
  if (!/^v[234]$/.test(String(model.specificationVersion))) {
    throw invalidSetting(setting, "must be a language model of AI SDK's specification v2, v3 or v4")
  }
  return { kind: 'ai-sdk', model: model as unknown as AiSdkModel, options: {} }
}

/** @param env `false` where `${NAME}` must stay as it is. */
function readEndpoint(setting: string, given: unknown, env: Variables | false): ModelConfig {
  const filled = env ? fillAllSecrets(setting, given, env) : given
  const { name, baseUrl, apiKey, api, headers, options } = parseSetting(
    setting,
    endpointSchema,
    filled,
  )
  return {
    kind: 'endpoint',
    name,
    ...locate(baseUrl, api),
    apiKey,
    headers,
    options: readOptions(`${setting}.options`, options),
  }
}
