import { createAnthropic } from '@ai-sdk/anthropic'
import { chatRoute } from './route.ts'

export default chatRoute(createAnthropic)
