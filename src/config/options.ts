import type { AnyTextAdapter, MCPRequestMetaInput } from '@tanstack/ai'
import type { Metadata } from '../metadata/index.ts'
import type { Awaitable } from '../util/async.ts'
import type { Limits } from './limits.ts'

/** Who is calling. It crosses to Durable Objects as JSON. */
export interface User {
  id: string
  /** Metadata fields that neither the browser nor a hook can change. */
  pinned?: Metadata
  /** The verified token's payload, or whatever `authenticate` wants to pass on. */
  claims?: Record<string, unknown>
}

export interface UserContext<Env> {
  /** `undefined` with `AUTH=none`. */
  user: User | undefined
  env: Env
}

/** A value, or a function that gives each user their own. It never sees browser metadata. */
export type PerUser<T, Env> = T | ((context: UserContext<Env>) => Awaitable<T>)

/** TanStack AI's `MCPRequestMeta`, with the run's context as a second argument. */
export type RequestMetaHook<Env = object> = (
  request: MCPRequestMetaInput,
  context: UserContext<Env> & { metadata: Metadata },
) => Awaitable<Record<string, unknown> | undefined>

/** An OpenAI-compatible chat-completions endpoint. */
export interface ModelEndpoint {
  name: string
  baseUrl: string
  apiKey?: string
}

export interface McpServerOptions {
  url: string
  headers?: Record<string, string>
  auth?: 'user'
  binding?: string
  tools?: { allow?: string[]; deny?: string[] }
  metadata?: { allow?: string[]; require?: string[] }
  approval?: 'writes' | 'always' | 'never'
  resources?: boolean
  toolsTtlSeconds?: number
}

export interface JwtOptions {
  jwksUrl?: string
  secret?: string
  issuer?: string | string[]
  audience?: string | string[]
  /** Metadata field to the claim that fills it. */
  pin?: Record<string, string>
}

/** Each option wins over the Worker variable of the same meaning. */
export interface AppOptions<Env = object> {
  /** A name at `modelBaseUrl`, a whole endpoint, or any TanStack AI text adapter. */
  model?: PerUser<string | ModelEndpoint | AnyTextAdapter, Env>
  modelBaseUrl?: string
  modelApiKey?: string
  modelOptions?: Record<string, unknown>
  modelContext?: string | string[]
  systemPrompt?: PerUser<string | undefined, Env>
  mcpServers?: PerUser<Record<string, McpServerOptions>, Env>
  auth?: 'none' | JwtOptions
  /** Replaces `auth`. Return `null` to refuse with 401. */
  authenticate?: (request: Request, env: Env) => Awaitable<User | null>
  allowedOrigins?: string | string[]
  limits?: Partial<Limits>
  requestMeta?: RequestMetaHook<Env>
  /** Gets errors whole. They may quote messages or metadata, so the service never logs them. */
  onError?: (error: unknown, context: { env: Env; threadId?: string; runId?: string }) => unknown
}

const IS_OPTION: Record<keyof AppOptions, true> = {
  model: true,
  modelBaseUrl: true,
  modelApiKey: true,
  modelOptions: true,
  modelContext: true,
  systemPrompt: true,
  mcpServers: true,
  auth: true,
  authenticate: true,
  allowedOrigins: true,
  limits: true,
  requestMeta: true,
  onError: true,
}

/** wrangler checks no types, and a misspelt `authenticate` or `requestMeta` would guard nothing. */
export function checkOptionNames(options: object): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(IS_OPTION, name))
  if (unknown === undefined) return
  const known = Object.keys(IS_OPTION).join(', ')
  throw new TypeError(`createApp() has no option "${unknown}"; the options are ${known}.`)
}
