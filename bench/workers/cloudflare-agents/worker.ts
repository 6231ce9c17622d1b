// Cloudflare's chat agent, as its guides to chat agents and to MCP clients have it.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { AIChatAgent, type OnChatMessageOptions } from '@cloudflare/ai-chat'
import { routeAgentRequest } from 'agents'
import { convertToModelMessages, isStepCount, streamText } from 'ai'
import { MAX_STEPS, type Env } from '../env.ts'

export class Chat extends AIChatAgent<Env> {
  override async onStart() {
    const servers = Object.entries(this.env.MCP_SERVERS)
    await Promise.all(servers.map(([name, { url }]) => this.addMcpServer(name, url)))
  }

  override async onChatMessage(_onFinish: unknown, options?: OnChatMessageOptions) {
    const { MODEL, MODEL_BASE_URL: baseURL, MODEL_API_KEY: apiKey } = this.env
    const result = streamText({
      model: createOpenAICompatible({ name: 'scripted', baseURL, apiKey })(MODEL),
      messages: await convertToModelMessages(this.messages),
      tools: this.mcp.getAITools(),
      stopWhen: isStepCount(MAX_STEPS),
      abortSignal: options?.abortSignal,
    })
    return result.toUIMessageStreamResponse()
  }
}

export default {
  fetch: async (request, env) =>
    (await routeAgentRequest(request, env)) ?? new Response(null, { status: 404 }),
} satisfies ExportedHandler<Env>
