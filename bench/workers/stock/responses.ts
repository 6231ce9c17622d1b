import { createOpenaiChat } from '@tanstack/ai-openai'
import { agentRoute } from './route.ts'

export default agentRoute((env) =>
  createOpenaiChat('gpt-6.1-terra', env.MODEL_API_KEY, { baseURL: env.MODEL_BASE_URL }),
)
