import { createApp } from '../../src/index.ts'

const app = createApp({
  onError(error) {
    const { message, cause } = error as Error
    console.log(`onError ${message} ${String(cause)}`)
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
