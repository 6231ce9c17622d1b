import type { AnyTextAdapter } from '@tanstack/ai'
import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { readJson } from './json.ts'
import {
  headerValue,
  httpUrl,
  invalidSetting,
  parseSetting,
  settingsObject,
  unwrap,
} from './parse.ts'

export interface Endpoint {
  name: string
  /** The whole URL, down to `/chat/completions`. */
  url: string
  apiKey: string | undefined
}

export type Model = Endpoint | AnyTextAdapter

const name = z
  .string()
  .transform(unwrap)
  .pipe(z.string().regex(/^[^\p{C}“”]+$/u, 'expected the name of a model, on one line'))

/** People paste the URL of whichever request the provider's page showed. */
const ENDPOINT = /(\/+(chat\/completions|completions|responses|models))?\/*$/

const completionsUrl = httpUrl.transform((url) => {
  url.pathname = `${url.pathname.replace(ENDPOINT, '')}/chat/completions`
  return url.href
})

const apiKey = z
  .string()
  .transform((key) => unwrap(key).replace(/^Bearer\s+/i, ''))
  .pipe(headerValue)
  .optional()

export function readModel(model: unknown, baseUrl: unknown, key: unknown): Model {
  if (isRecord(model)) {
    if ('chatStream' in model) return model as unknown as AnyTextAdapter
    const schema = settingsObject({ name, baseUrl: completionsUrl, apiKey })
    const endpoint = parseSetting('model', schema, model)
    return { name: endpoint.name, url: endpoint.baseUrl, apiKey: endpoint.apiKey }
  }
  if (model === undefined) throw invalidSetting('MODEL', 'is not set')
  // No default: it would send another provider's key and chats to the wrong company.
  if (baseUrl === undefined) {
    throw invalidSetting('MODEL_BASE_URL', 'is not set. For OpenAI it is https://api.openai.com/v1')
  }
  return {
    name: parseSetting('MODEL', name, model),
    url: parseSetting('MODEL_BASE_URL', completionsUrl, baseUrl),
    apiKey: parseSetting('MODEL_API_KEY', apiKey, key),
  }
}

export function readModelOptions(value: unknown): Record<string, unknown> {
  const options = readJson('MODEL_OPTIONS', value ?? {})
  if (!isRecord(options)) throw invalidSetting('MODEL_OPTIONS', 'must be a JSON object')
  const taken = ['model', 'messages', 'tools', 'stream'].find((key) => key in options)
  if (taken) throw invalidSetting('MODEL_OPTIONS', `cannot set "${taken}", which the service sets`)
  return options
}
