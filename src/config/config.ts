import * as z from 'zod'
import { hasText, wellFormed } from '../util/text.ts'
import { readAuth } from './auth.ts'
import type { LocalTool } from './hooks.ts'
import { readLimits } from './limits.ts'
import { readLocalTools } from './local-tools.ts'
import { readFallbacks, readModels, type ModelConfig, type ModelSettings } from './model.ts'
import { looksLike } from './names.ts'
import type { AppOptions, User } from './options.ts'
import { readAdminKey, readBudgets, readJurisdiction } from './operator.ts'
import { readOrigins } from './origins.ts'
import { readModelContext } from './page-context.ts'
import { invalidSetting, parseSetting, type Variables } from './parse.ts'
import { readServers, type ServerConfig } from './servers.ts'

/** What one user's run works with. */
export interface RunSettings {
  /** The model to ask first, then its fallbacks. */
  models: ModelConfig[]
  systemPrompt: string | undefined
  servers: ServerConfig[]
  localTools: Record<string, LocalTool>
}

export type Config = ReturnType<typeof createConfig>

/** Some providers refuse a blank prompt. */
const systemPromptSchema = z
  .string()
  .transform((text) => (hasText(text) ? wellFormed(text) : undefined))
  .optional()

const configs = new WeakMap<AppOptions, WeakMap<object, Config>>()

/** Each setting is parsed once in an isolate, when it is first needed. A bad one throws a `Refusal`. */
export function configFor(options: AppOptions, env: object): Config {
  const byEnv = configs.get(options) ?? new WeakMap<object, Config>()
  const config = byEnv.get(env) ?? createConfig(options, env as Variables)
  configs.set(options, byEnv.set(env, config))
  return config
}

function createConfig(options: AppOptions, env: Variables) {
  const variable = (name: string) => readVariable(env, name)
  const modelSettings: ModelSettings = {
    baseUrl: once(() => options.modelBaseUrl ?? variable('MODEL_BASE_URL')),
    apiKey: once(() => options.modelApiKey ?? variable('MODEL_API_KEY')),
    api: once(() => options.modelApi ?? variable('MODEL_API')),
    headers: once(() => options.modelHeaders ?? variable('MODEL_HEADERS')),
    options: once(() => options.modelOptions ?? variable('MODEL_OPTIONS')),
  }
  const prompt = (value: unknown) =>
    parseSetting('SYSTEM_PROMPT', systemPromptSchema, value ?? undefined)

  /** Reads a setting once, or for each run if code gives it as a function of the user. */
  function perUser<T>(option: unknown, name: string, read: (value: unknown, fixed: boolean) => T) {
    const fixed = once(() => read(option ?? variable(name), true))
    return async (user: User | undefined) =>
      typeof option === 'function' ? read(await option({ user, env }), false) : fixed()
  }
  const modelsFor = perUser(options.model, 'MODEL', (value, fixed) =>
    readModels(value, modelSettings, env, fixed),
  )
  const promptFor = perUser(options.systemPrompt, 'SYSTEM_PROMPT', prompt)
  const serversFor = perUser(options.mcpServers, 'MCP_SERVERS', (value, fixed) =>
    readServers(value, env, fixed),
  )
  const localTools = once(() => readLocalTools(options.tools))
  const fallbacks = once(() =>
    readFallbacks(options.modelFallbacks ?? variable('MODEL_FALLBACKS'), env),
  )

  return {
    options,
    env,
    auth: once(() => readAuth(options.auth ?? variable('AUTH'), env)),
    origins: once(() => readOrigins(options.allowedOrigins ?? variable('ALLOWED_ORIGINS'))),
    modelContext: once(() => readModelContext(options.modelContext ?? variable('MODEL_CONTEXT'))),
    limits: once(() => readLimits(options.limits ?? variable('LIMITS'))),
    adminKey: once(() => readAdminKey(options.adminKey ?? variable('ADMIN_KEY'), env)),
    // Never an option: every Durable Object must agree on it, and only `Thread` is given options.
    jurisdiction: once(() => readJurisdiction(variable('JURISDICTION'))),
    hasBudgets: once(() => (options.budgets ?? variable('BUDGETS')) !== undefined),
    budgetsFor: perUser(options.budgets, 'BUDGETS', readBudgets),

    async settingsFor(user: User | undefined): Promise<RunSettings> {
      const [models, systemPrompt, servers] = await Promise.all([
        modelsFor(user),
        promptFor(user),
        serversFor(user),
      ])
      return {
        models: [...models, ...fallbacks()],
        systemPrompt,
        servers,
        localTools: localTools(),
      }
    },
  }
}

/** A blank variable is unset. A near miss, such as MCP_SERVER, is refused rather than ignored. */
function readVariable(env: Variables, name: string): unknown {
  const value = env[name]
  if (value !== undefined) return typeof value === 'string' && !value.trim() ? undefined : value
  const nearMiss = Object.keys(env).find((key) => key !== name && looksLike(key, name))
  if (nearMiss)
    throw invalidSetting(
      name,
      `is not set, but ${nearMiss} is; rename it, or set ${name} to a blank`,
    )
  return undefined
}

function once<T>(read: () => T): () => T {
  let cached: { value: T } | undefined
  return () => (cached ??= { value: read() }).value
}
