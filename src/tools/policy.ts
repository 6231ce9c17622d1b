import type { ServerConfig } from '../config/servers.ts'
import type { Metadata } from '../metadata/index.ts'
import type { ToolOrigin } from '../protocol/events.ts'
import { modelToolName, SEPARATOR } from './names.ts'

/** The operator's rules for the tools of one source. */
export type Policy = Pick<ServerConfig, 'name' | 'description' | 'tools' | 'metadata' | 'approval'>

/** A source offers nothing, and is not even asked, while a field that it requires is absent. */
export function hasRequiredFields({ metadata: rules }: Policy, metadata: Metadata): boolean {
  return (rules.require ?? []).every((name) => Object.hasOwn(metadata, name))
}

/** Whether `tools.allow` and `tools.deny` let the model have a tool, named as its server names it. */
export function isAllowed({ name, tools }: Policy, tool: string, builtIn = false): boolean {
  const matches = (pattern: string) => namesTool(pattern, name, tool)
  return (builtIn || (tools.allow?.some(matches) ?? true)) && !tools.deny?.some(matches)
}

export function isAlwaysOffered({ name, tools }: Policy, tool: string): boolean {
  return tools.always?.some((pattern) => namesTool(pattern, name, tool)) ?? false
}

export function needsApproval({ name, approval }: Policy, { tool, readOnly }: ToolOrigin): boolean {
  const mode =
    typeof approval === 'string'
      ? approval
      : Object.entries(approval).find(([pattern]) => namesTool(pattern, name, tool))?.[1]
  return mode === 'always' || (mode !== 'never' && !readOnly)
}

/** The entries of each list that name none of these tools, as a typo would. `undefined` if none. */
export function unmatchedEntries({ name, tools, approval }: Policy, listed: string[]) {
  const lists = { ...tools, approval: typeof approval === 'string' ? [] : Object.keys(approval) }
  const unmatched = Object.entries(lists)
    .map(
      ([key, entries = []]) =>
        [
          key,
          entries.filter((entry) => !listed.some((tool) => namesTool(entry, name, tool))),
        ] as const,
    )
    .filter(([, entries]) => entries.length > 0)
  return unmatched.length > 0 ? Object.fromEntries(unmatched) : undefined
}

/**
 * Whether an entry of a setting means this tool. `refund`, `crm__refund`, the name that the model
 * sees and Claude Code's `mcp__crm__refund` all do, and `*` stands for any text.
 */
export function namesTool(pattern: string, server: string, tool: string): boolean {
  if (matchesGlob(pattern, tool)) return true
  // Otherwise `c*` would mean every tool of a server named "crm".
  if (!pattern.includes(SEPARATOR)) return false
  const qualified = server + SEPARATOR + tool
  const names = [qualified, `mcp${SEPARATOR}${qualified}`, modelToolName(server, tool)]
  return names.some((name) => matchesGlob(pattern, name))
}

/** Not a regular expression, which a long tool name could keep busy for minutes. */
function matchesGlob(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*')
  const last = middle.pop()
  if (last === undefined) return text === first
  if (!text.startsWith(first)) return false
  let at = first.length
  for (const piece of middle) {
    const found = text.indexOf(piece, at)
    if (found < 0) return false
    at = found + piece.length
  }
  return text.slice(at).endsWith(last)
}
