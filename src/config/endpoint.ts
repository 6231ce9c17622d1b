import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { readJson } from './json.ts'
import type { ModelApi } from './options.ts'
import {
  headerRecord,
  headerValue,
  httpUrl,
  invalidSetting,
  numeric,
  parseSetting,
  unwrap,
} from './parse.ts'

/** A model behind an HTTP endpoint of a built-in format. */
export interface Endpoint {
  name: string
  api: ModelApi
  /** The whole URL, down to `/chat/completions`, `/responses` or `/messages`. */
  url: string
  apiKey: string | undefined
  headers: Record<string, string>
  options: Record<string, unknown>
}

/** People paste the URL of whichever request the provider's page showed. */
const PASTED_PATH = /(?:\/+(chat\/completions|completions|responses|messages|models))?\/*$/
const MAKERS: [host: RegExp, api: ModelApi][] = [
  [/(^|\.)api\.openai\.com$/, 'responses'],
  [/^api\.anthropic\.com$/, 'messages'],
]
/** The service sets these. The last two would join every user's chat into one at the provider. */
const RESERVED_OPTIONS = [
  'model',
  'messages',
  'input',
  'tools',
  'stream',
  'conversation',
  'previous_response_id',
]

/** The numbers that mean the same under every API. Providers refuse one in quotes. */
const sharedOptions = z.object({
  temperature: numeric(z.number().nullable()).optional(),
  max_completion_tokens: numeric(z.number().nullable()).optional(),
  max_tokens: numeric(z.number().nullable()).optional(),
})

/** The schema of each setting of an endpoint. */
export const endpointFields = {
  name: z
    .string()
    .transform(unwrap)
    .pipe(z.string().regex(/^[^\p{C}“”]+$/u, 'expected the name of a model, on one line')),
  baseUrl: httpUrl,
  apiKey: z
    .string()
    .transform((key) => unwrap(key).replace(/^Bearer\s+/i, ''))
    .pipe(headerValue)
    .optional(),
  api: z
    .string()
    .transform((api) =>
      unwrap(api)
        .toLowerCase()
        .replace(/^\/+/, '')
        .replace(/[\s_/.]/, '-'),
    )
    .pipe(z.enum(['chat-completions', 'responses', 'messages']))
    .optional(),
  headers: headerRecord.default({}),
}

/** Picks the API, unless it is given, and the URL of its requests. */
export function locate(baseUrl: URL, given: ModelApi | undefined): Pick<Endpoint, 'api' | 'url'> {
  const url = new URL(baseUrl)
  const [ending, pasted] = PASTED_PATH.exec(url.pathname)!
  const maker = MAKERS.find(([host]) => host.test(url.hostname))?.[1]
  const named = pasted === 'responses' || pasted === 'messages' ? pasted : undefined
  const api = given ?? named ?? maker ?? 'chat-completions'

  let base = url.pathname.slice(0, url.pathname.length - ending.length)
  // Anthropic's SDKs add the version themselves, so providers give that base URL without it.
  const lacksVersion = api === 'messages' && !pasted && !/\/v\d\w*$/.test(base)
  if (lacksVersion || (maker && !base)) base += '/v1'
  url.pathname = `${base}/${api.replace('-', '/')}`
  return { api, url: url.href }
}

/** Reads options for a model's requests. `setting` names them in a refusal. */
export function readOptions(setting: string, value: unknown): Record<string, unknown> {
  const options = readJson(setting, value ?? {})
  if (!isRecord(options)) throw invalidSetting(setting, 'must be a JSON object')
  const taken = RESERVED_OPTIONS.find((key) => key in options)
  if (taken) throw invalidSetting(setting, `cannot set "${taken}", which the service sets`)
  return { ...options, ...parseSetting(setting, sharedOptions, options) }
}
