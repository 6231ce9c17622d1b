import type { MCPRequestMetaInput } from '@tanstack/ai'
import type { RequestMetaHook, User } from '../config/options.ts'
import type { Metadata } from '../metadata/index.ts'
import { CallError, ToolError } from '../util/errors.ts'
import { isRecord } from '../util/json.ts'
import { parseExactJson } from '../util/exact-json.ts'
import type { Policy } from './policy.ts'

/** MCP reserves any prefix whose second label is `mcp` or `modelcontextprotocol`. */
const RESERVED_PREFIX = /^[^./]+\.(?:mcp|modelcontextprotocol)(?:\.[^/]*)?\//i

/** All that goes into a request's `_meta`. */
export interface MetaSource {
  /** The browser's fields and the pins. */
  metadata: Metadata
  user: User | undefined
  env: object
  hook: RequestMetaHook | undefined
  traceparent: string | undefined
}

/** The one place where a request's `_meta` is made. */
export async function buildMeta(
  source: MetaSource,
  policy: Policy,
  request: MCPRequestMetaInput,
): Promise<Record<string, unknown> | undefined> {
  const fields = allowedFields(policy, source.metadata)
  const chosen = source.hook ? await askHook(source, request, fields) : fields
  const meta = {
    ...Object.fromEntries(Object.entries(chosen).filter(([key]) => !isReserved(key))),
    ...allowedFields(policy, source.user?.pinned ?? {}),
    ...(source.traceparent && { traceparent: source.traceparent }),
  }
  return Object.keys(meta).length > 0 ? meta : undefined
}

/** What a local tool is told of its run. A copy, so that it cannot change another call's fields. */
export function localContext({ metadata, user, env }: MetaSource) {
  return { ...structuredClone({ metadata, user }), env }
}

function isReserved(key: string): boolean {
  return key === 'progressToken' || RESERVED_PREFIX.test(key)
}

function allowedFields({ metadata: { allow } }: Policy, fields: Metadata): Metadata {
  if (!allow) return fields
  return Object.fromEntries(Object.entries(fields).filter(([name]) => allow.includes(name)))
}

async function askHook(
  { hook, user, env }: MetaSource,
  request: MCPRequestMetaInput,
  metadata: Metadata,
) {
  try {
    // Copies, so that a hook cannot change a pin, the arguments or another call's fields.
    const given = copy({ request, metadata, user })
    const meta =
      (await hook?.(given.request, { metadata: given.metadata, user: given.user, env })) ?? {}
    if (!isRecord(meta)) throw new TypeError('requestMeta must return an object or undefined.')
    return copy(meta)
  } catch (cause) {
    const message =
      cause instanceof ToolError
        ? cause.message
        : 'The call could not be prepared, and was not sent.'
    throw new CallError('request_meta_failed', message, { cause })
  }
}

function copy<T>(value: T): T {
  const copied = parseExactJson(JSON.stringify(value))
  if (copied === undefined) throw new RangeError('The value is too large or too deeply nested.')
  return copied as T
}
