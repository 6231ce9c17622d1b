import { createOpenAI } from '@ai-sdk/openai'
import { chatRoute } from './route.ts'

export default chatRoute(createOpenAI)
