import { createApp, RunRefusal } from '../../src/index.ts'

const app = createApp({
  beforeRun({ messages }) {
    if (JSON.stringify(messages).includes('4111'))
      throw new RunRefusal('Leave out <b>card</b> numbers.')
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
