// As the AI SDK's guide to tool search has it for direct calling: every MCP tool is deferred.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { toolSearch } from 'ai'
import { chatRoute } from './route.ts'

export default chatRoute(
  (settings) => createOpenAICompatible({ name: 'scripted', ...settings }),
  (tools) => ({
    search: toolSearch(),
    ...Object.fromEntries(
      Object.entries(tools).map(([name, tool]) => [name, { ...tool, deferLoading: true }]),
    ),
  }),
)
