import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAI } from '@ai-sdk/openai'
import { createApp } from '../../src/index.ts'

// The `X-Model` header picks a built-in format or an AI SDK provider. A list is a model and its fallbacks.
const app = createApp<Record<string, string>>({
  authenticate: (request) => ({ id: 'user', claims: { model: request.headers.get('x-model') } }),
  model({ user, env }) {
    const { MODEL_BASE_URL: baseUrl, MODEL_API_KEY: apiKey } = env
    return user.claims.model.split(',').map((api) => {
      if (api === '@ai-sdk/openai')
        return createOpenAI({ baseURL: baseUrl, apiKey })('gpt-6.1-terra')
      if (api === '@ai-sdk/anthropic')
        return createAnthropic({ baseURL: baseUrl, apiKey })('claude-opus-4-6')
      return { name: 'scripted', baseUrl, apiKey, api }
    })
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
