import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { isDisabled, serverEntries, SERVERS_SHAPE } from './editors.ts'
import { toolPatterns, translateEntry } from './editors.ts'
import { readJson } from './json.ts'
import { mention } from './names.ts'
import { checkOAuth, oauthSchema } from './oauth.ts'
import type { Variables } from './parse.ts'
import { fieldName, headerRecord, headerValue, httpUrl, invalidSetting, listOf } from './parse.ts'
import { numeric, parseSetting, settingsObject, unwrap } from './parse.ts'
import { fillSecrets } from './secrets.ts'

const toolNames = toolPatterns.optional()
const fieldNames = listOf(fieldName).optional()
/** `"*"` is all fields, as is no list at all. A server that uses OAuth has to say so. */
const allowedFields = z.preprocess(
  (value) => (String(value).trim() === '*' ? undefined : value),
  fieldNames,
)

const mode = z.enum(['writes', 'always', 'never'])
const approval = z.union(
  [mode, z.record(z.string().transform(unwrap), mode)],
  'expected one of "writes"|"always"|"never", or a map from tools to those',
)

const serverSchema = settingsObject({
  url: httpUrl.transform((url) => url.href),
  headers: z.record(headerRecord.keyType, headerValue).default({}),
  auth: z.enum(['user', 'oauth', 'client_credentials']).optional(),
  oauth: oauthSchema.optional(),
  description: z.string().trim().optional().catch(undefined),
  instructions: z.boolean().default(false),
  binding: z.string().trim().optional(),
  tools: settingsObject({ allow: toolNames, deny: toolNames, always: toolNames }).default({}),
  metadata: settingsObject({ allow: allowedFields, require: fieldNames }).default({}),
  approval: approval.default('writes'),
  resources: z.boolean().default(false),
  apps: z.boolean().default(false),
  toolsTtlSeconds: numeric(z.number().nonnegative()).optional(),
  disabled: z.boolean().optional(),
})

/** One entry of `MCP_SERVERS`, checked. `service` is the binding that its `binding` names. */
export type ServerConfig = z.output<typeof serverSchema> & { name: string; service?: Fetcher }

/**
 * Reads `MCP_SERVERS`, or throws a `Refusal` that names what is wrong with it.
 * @param secrets Whether `${NAME}` reads a Worker secret. It must not in what a per-user function
 * returns, where a tenant could name one.
 */
export function readServers(value: unknown, env: Variables, secrets: boolean): ServerConfig[] {
  const root = readJson('MCP_SERVERS', value ?? {})
  return serverEntries(root).flatMap(([name, entry]) => {
    // The name is not quoted here: in a setting of the wrong shape it can be anything.
    if (!isRecord(entry)) throw invalidSetting('MCP_SERVERS', SERVERS_SHAPE)
    if (isDisabled(entry)) return []
    const setting = `MCP_SERVERS.${mention(name)}`
    const fill = (text: unknown) =>
      secrets && typeof text === 'string' ? fillSecrets(setting, text, env) : text
    const filled = withSecrets(translateEntry(setting, entry), fill)
    const server = parseSetting(setting, serverSchema, filled)
    checkConflicts(setting, server)
    const hasMetadataAllow = isRecord(entry.metadata) && entry.metadata.allow !== undefined
    checkOAuth(setting, server, hasMetadataAllow, env)
    return [{ ...server, name, service: findService(setting, server.binding, env) }]
  })
}

function withSecrets(entry: Record<string, unknown>, fill: (text: unknown) => unknown) {
  const { url, headers, oauth } = entry
  const fillEach = (value: unknown) =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, text]) => [key, fill(text)]))
      : value
  return { ...entry, url: fill(url), headers: fillEach(headers), oauth: fillEach(oauth) }
}

function checkConflicts(setting: string, server: z.output<typeof serverSchema>): void {
  if (server.auth && Object.keys(server.headers).some((key) => /^authorization$/i.test(key))) {
    throw invalidSetting(setting, 'cannot have both "auth" and an Authorization header')
  }
  const { allow, require = [] } = server.metadata
  const withheld = allow && require.find((field) => !allow.includes(field))
  if (withheld) {
    throw invalidSetting(`${setting}.metadata`, `requires "${withheld}", which "allow" leaves out`)
  }
}

function findService(setting: string, binding: string | undefined, env: Variables) {
  if (binding === undefined) return undefined
  const service = env[binding] as Fetcher | undefined
  if (typeof service?.fetch === 'function') return service
  throw invalidSetting(`${setting}.binding`, 'does not name a service binding of this Worker')
}
