// Backchannel with every hook on. Each does nothing, so only what it costs to call is measured.
import { createApp } from '../../src/index.ts'

const app = createApp({
  beforeRun: ({ messages }) => messages,
  toolResult: ({ result }) => result,
  onToolCall() {},
  onRunEnd() {},
  onFeedback() {},
})

export default app
export const { Thread, ThreadList, Pauses } = app
