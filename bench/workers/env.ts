/** The variables that every contestant gets. They are Backchannel's own settings. */
export interface Env {
  MODEL: string
  MODEL_BASE_URL: string
  MODEL_API_KEY: string
  MCP_SERVERS: Record<string, { url: string }>
}

export const serverUrls = (env: Env) => Object.values(env.MCP_SERVERS).map(({ url }) => url)

/** Backchannel's default. */
export const MAX_STEPS = 20
