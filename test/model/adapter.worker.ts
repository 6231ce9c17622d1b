import { createOpenaiChatCompletions } from '@tanstack/ai-openai'
import { createApp } from '../../src/index.ts'

const app = createApp<{ MODEL_API_KEY: string; MODEL_BASE_URL: string }>({
  model: ({ env }) =>
    createOpenaiChatCompletions('gpt-5.5', env.MODEL_API_KEY, { baseURL: env.MODEL_BASE_URL }),
})

export default app
export const { Thread, ThreadList, Pauses } = app
