import { createApp } from '../../src/index.ts'

const app = createApp({
  onError(error, { runId }) {
    const { message, cause } = error as Error
    console.log(`onError ${message} ${String(cause)} in ${runId}`)
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
