import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { translateOAuth } from './oauth.ts'
import { invalidSetting, listOf, parseSetting, unwrap } from './parse.ts'

// People paste the mcp.json of their editor. Each editor has its own words for the same things.

type Entry = Record<string, unknown>

const URL_KEYS = ['url', 'serverUrl', 'httpUrl']
const TYPE_KEYS = ['type', 'transport', 'transportType']
const DENY_KEYS = ['excludeTools', 'disabledTools']
/** An editor's user may trust a tool with their own data. That does not speak for your users. */
const APPROVAL_KEYS = ['autoApprove', 'alwaysAllow', 'trust']
const OWN_KEYS = ['gallery', 'version', 'dev', 'env', 'timeout', 'alwaysLoad', 'source', 'enabled']
const TRANSLATED = new Set(
  [URL_KEYS, TYPE_KEYS, 'includeTools', DENY_KEYS, APPROVAL_KEYS, OWN_KEYS].flat(),
)

const WRAPPER = /^(mcp|(mcp_?|context_)?servers)$/i

/** Names of tools, in any of the forms that `namesTool()` takes. */
export const toolPatterns = listOf(z.string().transform(unwrap))

export const SERVERS_SHAPE = 'must be an object like { "<name>": { "url": "https://…" } }'

/** Finds the servers in a file, inside any wrapper and among whatever else the file holds. */
export function serverEntries(root: unknown): [string, unknown][] {
  if (!isRecord(root)) throw invalidSetting('MCP_SERVERS', SERVERS_SHAPE)
  const entries = Object.entries(root)
  if (!entries.some(isWrapper))
    return entries.filter(([key, value]) => key !== 'inputs' || isRecord(value))
  return entries.flatMap((entry) => {
    if (isWrapper(entry)) return serverEntries(entry[1])
    return isServer(entry[1]) ? [entry] : []
  })
}

export function isDisabled(entry: Entry): boolean {
  return entry.disabled === true || entry.enabled === false
}

/** A server's entry in our own keys. Limits on its tools are kept, and approvals are not loosened. */
export function translateEntry(setting: string, entry: Entry): Entry {
  checkSupported(setting, entry)
  const urls = new Set(URL_KEYS.flatMap((key) => entry[key] ?? []))
  if (urls.size > 1) throw invalidSetting(setting, 'has two different URLs; keep one, as "url"')
  const ours = Object.entries(entry).filter(([key]) => !TRANSLATED.has(key))
  return {
    ...Object.fromEntries(ours),
    ...translateOAuth(entry),
    url: [...urls][0],
    tools: toolsOf(setting, entry),
  }
}

function toolsOf(setting: string, entry: Entry): unknown {
  // GitHub Copilot gives the allowed tools as a bare list.
  const tools = Array.isArray(entry.tools) ? { allow: entry.tools } : (entry.tools ?? {})
  if (!isRecord(tools)) return tools
  if (tools.allow != null && entry.includeTools != null)
    throw invalidSetting(setting, 'has both "includeTools" and "tools.allow"; keep one')
  const denyLists = [tools.deny, ...DENY_KEYS.map((key) => entry[key])].map((list) =>
    parseSetting(`${setting}.tools.deny`, toolPatterns, list ?? []),
  )
  return { ...tools, allow: tools.allow ?? entry.includeTools, deny: denyLists.flat() }
}

function checkSupported(setting: string, entry: Entry): void {
  if ('command' in entry) {
    throw invalidSetting(
      setting,
      'has a "command", which a Worker cannot run; give the "url" of a remote server',
    )
  }
  if (entry.headersHelper) {
    throw invalidSetting(
      setting,
      'signs in by a script, which a Worker cannot run; give "headers", or set "auth"',
    )
  }
  for (const key of TYPE_KEYS) {
    const type = String(entry[key] ?? 'http').trim()
    if (/^((streamable[-_]?)?http|remote)$/i.test(type)) continue
    throw invalidSetting(
      `${setting}.${key}`,
      'must be "http": only streamable HTTP is supported, not SSE or stdio',
    )
  }
  if (typeof (entry.enabled ?? true) !== 'boolean')
    throw invalidSetting(`${setting}.enabled`, 'is invalid: expected boolean')
}

function isWrapper([key, value]: [string, unknown]): boolean {
  // A server may be named "mcp". Even with a misspelt "url" it holds text, and no wrapper does.
  const holdsText = isRecord(value) && Object.values(value).some((item) => typeof item === 'string')
  return WRAPPER.test(key) && !holdsText
}

function isServer(value: unknown): boolean {
  return isRecord(value) && [...URL_KEYS, 'command'].some((key) => key in value)
}
