// The AI SDK's chat route, with MCP clients that live for one request, as its MCP guide has them.
import { createMCPClient } from '@ai-sdk/mcp'
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  isStepCount,
  streamText,
  toUIMessageStream,
  type LanguageModel,
  type ToolSet,
  type UIMessage,
} from 'ai'
import { MAX_STEPS, serverUrls, type Env } from '../env.ts'

async function connect(url: string) {
  // Workers refuse the default, `redirect: 'error'`.
  const client = await createMCPClient({ transport: { type: 'http', url, redirect: 'follow' } })
  return { client, tools: await client.tools() }
}

type CreateProvider = (settings: {
  baseURL: string
  apiKey: string
}) => (model: string) => LanguageModel

export const chatRoute = (
  createProvider: CreateProvider,
  prepareTools = (tools: ToolSet) => tools,
): ExportedHandler<Env> => ({
  async fetch(request, env) {
    const { messages } = await request.json<{ messages: UIMessage[] }>()
    const servers = await Promise.all(serverUrls(env).map(connect))
    const provider = createProvider({ baseURL: env.MODEL_BASE_URL, apiKey: env.MODEL_API_KEY })
    const result = streamText({
      model: provider(env.MODEL),
      messages: await convertToModelMessages(messages),
      tools: prepareTools(Object.assign({}, ...servers.map(({ tools }) => tools))),
      stopWhen: isStepCount(MAX_STEPS),
      onEnd: async () => void (await Promise.all(servers.map(({ client }) => client.close()))),
    })
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream: result.stream }) })
  },
})
