import { openaiCompatibleText } from '@tanstack/ai-openai/compatible'
import { agentRoute } from './route.ts'

export default agentRoute((env) =>
  openaiCompatibleText(env.MODEL, { baseURL: env.MODEL_BASE_URL, apiKey: env.MODEL_API_KEY }),
)
