import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { chatRoute } from './route.ts'

export default chatRoute((settings) => createOpenAICompatible({ name: 'scripted', ...settings }))
