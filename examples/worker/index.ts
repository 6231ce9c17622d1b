import { createApp } from '../../src/index.ts'

const app = createApp({
  // A provider's words may quote the chat, so a deployed Worker should not log them like this.
  onError(error) {
    if (error instanceof Error && error.name === 'RunError' && typeof error.cause === 'string') {
      console.error(`${error.message}\nThe provider said: ${error.cause}`)
    }
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
