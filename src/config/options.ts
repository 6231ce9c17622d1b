import type { Message } from '@ag-ui/core'
import type { AnyTextAdapter, MCPRequestMetaInput } from '@tanstack/ai'
import type { Metadata } from '../metadata/index.ts'
import type { Awaitable } from '../util/async.ts'
import type {
  BeforeRunContext,
  FeedbackReport,
  LocalTool,
  RunReport,
  ToolCallReport,
  ToolResult,
  ToolResultContext,
} from './hooks.ts'
import type { Limits } from './limits.ts'
import type { User, UserContext } from './user.ts'

export type { User, UserContext }

/** A value, or a function that gives each user their own. It never sees browser metadata. */
export type PerUser<T, Env> = T | ((context: UserContext<Env>) => Awaitable<T>)

/** TanStack AI's `MCPRequestMeta`, with the run's context as a second argument. */
export type RequestMetaHook<Env = object> = (
  request: MCPRequestMetaInput,
  context: UserContext<Env> & { metadata: Metadata },
) => Awaitable<Record<string, unknown> | undefined>

/** The built-in wire formats: OpenAI's chat completions and Responses, and Anthropic's Messages. */
export type ModelApi = 'chat-completions' | 'responses' | 'messages'

/** A model behind an HTTP endpoint. It takes no key or header from the other settings. */
export interface ModelEndpoint {
  /** The model's name at its provider. */
  name: string
  /** Such as `https://api.openai.com/v1`. */
  baseUrl: string
  /** Sent in the header that the API expects. */
  apiKey?: string
  /** By default, `baseUrl` decides. */
  api?: ModelApi
  /** Sent with each request, as gateways need. */
  headers?: Record<string, string>
  /** Merged into each request's body. */
  options?: Record<string, unknown>
}

/** A language model of any AI SDK provider, such as `bedrock('…')`, from AI SDK 5 on. */
export interface AiSdkModel {
  readonly specificationVersion: 'v2' | 'v3' | 'v4'
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<unknown>
}

/** A name at `modelBaseUrl`, an endpoint, a TanStack AI text adapter or an AI SDK model. */
export type ModelOption = string | ModelEndpoint | AnyTextAdapter | AiSdkModel

/** `writes`, the default, asks for each tool that is not marked `readOnlyHint`. */
export type ApprovalMode = 'writes' | 'always' | 'never'

/** A remote MCP server. */
export interface McpServerOptions {
  /** Its streamable HTTP endpoint. */
  url: string
  /** Sent with each request. */
  headers?: Record<string, string>
  /**
   * `'user'` sends the caller's own bearer token. With `'oauth'` each user connects their own
   * account, and with `'client_credentials'` the service has one.
   */
  auth?: 'user' | 'oauth' | 'client_credentials'
  /** The service's client at the server's issuer. Without `clientId`, it registers itself. */
  oauth?: {
    clientId?: string
    clientSecret?: string
    /** PKCS #8 in PEM, in place of a secret. */
    privateKey?: string
    /** By default, what the server asks for. */
    scope?: string | string[]
    /** The only issuer to sign in at. By default, whichever the server names. */
    issuer?: string
  }
  /** Tells the model and the user what a server that is not yet connected is for. */
  description?: string
  /** Gives the model the server's own instructions. */
  instructions?: boolean
  /** The name of a service binding to reach it through. */
  binding?: string
  /** The tools to offer, by name or `*` pattern. `deny` wins. `always` are never held back. */
  tools?: { allow?: string[]; deny?: string[]; always?: string[] }
  /** The fields that it gets (by default, all), and those without which it offers no tools. */
  metadata?: { allow?: string[] | '*'; require?: string[] }
  /** Which calls wait for the user. In a map from names or patterns, the first match wins. */
  approval?: ApprovalMode | Record<string, ApprovalMode>
  /** Lets the model list and read its resources. */
  resources?: boolean
  /** How long its tool list is reused. By default, the server says. */
  toolsTtlSeconds?: number
}

/** How to verify callers' tokens. Give exactly one of `jwksUrl` and `secret`. */
export interface JwtOptions {
  /** Where the issuer publishes its public keys. */
  jwksUrl?: string
  /** A shared secret, for tokens that your own backend signs. */
  secret?: string
  /** The `iss` to accept. `{tenantid}` in it stands for the token's `tid`, as with Entra. */
  issuer?: string | string[]
  /** The `aud` to accept. */
  audience?: string | string[]
  /** From a metadata field to the claim that fills it, by its name or a path such as `o.id`. */
  pin?: Record<string, string>
  /** The field of `pin` that names the tenant. */
  tenant?: string
  /** Claims that must have this value, or one of these values. */
  claims?: Record<string, string | number | boolean | (string | number | boolean)[]>
  /** A header that holds the token, in place of `Authorization`. */
  header?: string
}

/** Input and output tokens for each day in UTC. One that is left out has no limit. */
export interface Budgets {
  /** For each user, or with `AUTH=none` for each address. */
  userTokensPerDay?: number
  /** For all the users of a tenant together. */
  tenantTokensPerDay?: number
}

/** The options of `createApp()`. Each wins over the Worker variable of the same meaning. */
export interface AppOptions<Env = object> {
  /** `MODEL`. In a list, each later model is a fallback for those before it. */
  model?: PerUser<ModelOption | ModelOption[], Env>
  /** `MODEL_BASE_URL`: where a model that is given by name runs. */
  modelBaseUrl?: string
  /** `MODEL_API_KEY`: the key for `modelBaseUrl`. */
  modelApiKey?: string
  /** `MODEL_API`: the format that `modelBaseUrl` speaks. By default, the URL decides. */
  modelApi?: ModelApi
  /** `MODEL_HEADERS`: sent with each request to `modelBaseUrl`. */
  modelHeaders?: Record<string, string>
  /** `MODEL_OPTIONS`: merged into each request to the first model. */
  modelOptions?: Record<string, unknown>
  /** `MODEL_FALLBACKS`: tried in order when a model fails before any output. */
  modelFallbacks?: ModelEndpoint[]
  /** `MODEL_CONTEXT`: descriptions of the `context` entries that the model may see, or `'*'`. */
  modelContext?: string | string[]
  /** `SYSTEM_PROMPT`: your instructions to the model. */
  systemPrompt?: PerUser<string | undefined, Env>
  /** `MCP_SERVERS`: the servers whose tools the model may call, by name. */
  mcpServers?: PerUser<Record<string, McpServerOptions>, Env>
  /** `AUTH`: how to verify callers. With `'none'`, anyone may call. */
  auth?: 'none' | JwtOptions
  /** Replaces `auth`. Return `null` to refuse with 401. */
  authenticate?: (request: Request, env: Env) => Awaitable<User | null>
  /** `ALLOWED_ORIGINS`: the pages that may call, besides the Worker's own. */
  allowedOrigins?: string | string[]
  /** `LIMITS`: overrides for sizes, counts and timeouts. */
  limits?: Partial<Limits>
  /** `BUDGETS`: how many tokens a user and a tenant may spend. */
  budgets?: PerUser<Budgets | undefined, Env>
  /** `ADMIN_KEY`: the bearer key of the `/admin` routes, which are off without it. */
  adminKey?: string
  /** Sees messages before they are stored or sent. May return others, or throw a `RunRefusal`. */
  beforeRun?: (context: BeforeRunContext<Env>) => Awaitable<Message[] | void>
  /** Makes the `_meta` of each MCP call. By default, it is the run's metadata. */
  requestMeta?: RequestMetaHook<Env>
  /** Tools that run in the Worker, by name. */
  tools?: Record<string, LocalTool<Env>>
  /** Sees each result first, and may return another. If it throws, the result is withheld. */
  toolResult?: (context: ToolResultContext<Env>) => Awaitable<ToolResult | void>
  /** Hears of each call once, also of one that was declined or interrupted. */
  onToolCall?: (report: ToolCallReport<Env>) => unknown
  /** Hears of each run once, with its usage. */
  onRunEnd?: (report: RunReport<Env>) => unknown
  /** Hears of each rating of an answer. */
  onFeedback?: (report: FeedbackReport<Env>) => unknown
  /** Gets errors whole. They may quote messages or metadata, so the service never logs them. */
  onError?: (error: unknown, context: { env: Env; threadId?: string; runId?: string }) => unknown
}

const IS_OPTION: Record<keyof AppOptions, true> = {
  model: true,
  modelBaseUrl: true,
  modelApiKey: true,
  modelApi: true,
  modelHeaders: true,
  modelOptions: true,
  modelFallbacks: true,
  modelContext: true,
  systemPrompt: true,
  mcpServers: true,
  auth: true,
  authenticate: true,
  allowedOrigins: true,
  limits: true,
  budgets: true,
  adminKey: true,
  beforeRun: true,
  requestMeta: true,
  tools: true,
  toolResult: true,
  onToolCall: true,
  onRunEnd: true,
  onFeedback: true,
  onError: true,
}

/** wrangler checks no types, and a misspelt `authenticate` or `requestMeta` would guard nothing. */
export function checkOptionNames(options: object): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(IS_OPTION, name))
  if (unknown === undefined) return
  const known = Object.keys(IS_OPTION).join(', ')
  throw new TypeError(`createApp() has no option "${unknown}"; the options are ${known}.`)
}
