// CopilotKit's fetch handler around its built-in agent, which connects to MCP servers by itself.
import { BuiltInAgent, CopilotRuntime, createCopilotRuntimeHandler } from '@copilotkit/runtime/v2'
import { MAX_STEPS, serverUrls, type Env } from './env.ts'

function createHandler(env: Env) {
  const agent = new BuiltInAgent({
    model: `openai/${env.MODEL}`,
    apiKey: env.MODEL_API_KEY,
    maxSteps: MAX_STEPS,
    mcpServers: serverUrls(env).map((url) => ({ type: 'http', url })),
  })
  return createCopilotRuntimeHandler({
    runtime: new CopilotRuntime({ agents: { default: agent } }),
  })
}

let handler: ReturnType<typeof createHandler> | undefined

export default {
  fetch: (request, env) => (handler ??= createHandler(env))(request),
} satisfies ExportedHandler<Env>
