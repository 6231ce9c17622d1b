import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { readJson } from './json.ts'
import { mention } from './names.ts'
import type { Variables } from './parse.ts'
import { fieldName, headerValue, httpUrl, invalidSetting, listOf } from './parse.ts'
import { numeric, parseSetting, settingsObject } from './parse.ts'
import { fillSecrets } from './secrets.ts'

// A pattern would match no tool, and so deny none.
const toolName = z
  .string()
  .trim()
  .regex(/^[^*]*$/, 'expected the exact name of a tool, not a pattern')
const toolNames = listOf(toolName).optional()
const fieldNames = listOf(fieldName).optional()

const serverSchema = settingsObject({
  url: httpUrl.transform((url) => url.href),
  headers: z
    .record(
      z
        .string()
        .trim()
        .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'expected a header name'),
      headerValue,
    )
    .default({}),
  auth: z.literal('user').optional(),
  binding: z.string().trim().optional(),
  tools: settingsObject({ allow: toolNames, deny: toolNames }).default({}),
  metadata: settingsObject({ allow: fieldNames, require: fieldNames }).default({}),
  approval: z.enum(['writes', 'always', 'never']).default('writes'),
  resources: z.boolean().default(false),
  toolsTtlSeconds: numeric(z.number().nonnegative()).optional(),
  disabled: z.boolean().optional(),
})

export type ServerConfig = z.output<typeof serverSchema> & { name: string; service?: Fetcher }

/** Keys that editors keep in mcp.json for themselves. */
const EDITOR_KEYS = /^(type|description|gallery|version|dev|env|timeout|alwaysLoad)$/
const WRAPPER = /^(mcp|(mcp_?)?servers)$/i

/**
 * @param secrets Whether `${NAME}` reads a Worker secret. Not so in what a per-user function
 * returns: a tenant's text must not be able to name one.
 */
export function readServers(value: unknown, env: Variables, secrets: boolean): ServerConfig[] {
  const root = readJson('MCP_SERVERS', value ?? {})
  return entriesOf(root).flatMap(([name, entry]) => {
    // The name is not quoted here: in a setting of the wrong shape it can be anything.
    if (!isRecord(entry)) throw invalidSetting('MCP_SERVERS', SHAPE)
    if (entry.disabled === true) return []
    const setting = `MCP_SERVERS.${mention(name)}`
    const fill = (text: unknown) =>
      secrets && typeof text === 'string' ? fillSecrets(setting, text, env) : text
    const server = parseSetting(setting, serverSchema, normalize(setting, entry, fill))
    checkCoherence(setting, server)
    return [{ ...server, name, service: findService(setting, server.binding, env) }]
  })
}

const SHAPE = 'must be an object like { "<name>": { "url": "https://…" } }'

/** Looks through the wrappers of editors' files, and past the other things that those files hold. */
function entriesOf(root: unknown): [string, unknown][] {
  if (!isRecord(root)) throw invalidSetting('MCP_SERVERS', SHAPE)
  const entries = Object.entries(root)
  if (!entries.some(isWrapper))
    return entries.filter(([key, value]) => key !== 'inputs' || isRecord(value))
  return entries.flatMap((entry) => {
    if (isWrapper(entry)) return entriesOf(entry[1])
    return isServer(entry[1]) ? [entry] : []
  })
}

function isWrapper([key, value]: [string, unknown]): boolean {
  // A server that is named "mcp" and has a misspelt "url" still holds text, which no wrapper does.
  const holdsText = isRecord(value) && Object.values(value).some((item) => typeof item === 'string')
  return WRAPPER.test(key) && !holdsText
}

function isServer(value: unknown): boolean {
  return isRecord(value) && ('url' in value || 'command' in value)
}

function normalize(
  setting: string,
  entry: Record<string, unknown>,
  fill: (text: unknown) => unknown,
) {
  if ('command' in entry) {
    throw invalidSetting(
      setting,
      'has a "command", which a Worker cannot run; give the "url" of a remote server',
    )
  }
  if (entry.oauth || entry.headersHelper || isRecord(entry.auth)) {
    throw invalidSetting(
      setting,
      'signs in by OAuth or a script, which a Worker cannot do; give "headers", or "auth": "user"',
    )
  }
  if (entry.type !== undefined && !/^(streamable[-_]?)?http$/i.test(String(entry.type).trim())) {
    throw invalidSetting(
      `${setting}.type`,
      'must be "http": only streamable HTTP is supported, not SSE or stdio',
    )
  }
  const { url, headers } = entry
  return {
    ...Object.fromEntries(Object.entries(entry).filter(([key]) => !EDITOR_KEYS.test(key))),
    url: fill(url),
    headers: isRecord(headers)
      ? Object.fromEntries(Object.entries(headers).map(([key, text]) => [key, fill(text)]))
      : headers,
  }
}

function checkCoherence(setting: string, server: z.output<typeof serverSchema>): void {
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
