import { createApp } from './index.ts'

const app = createApp()

export default app
export const { Thread, ThreadList, Pauses } = app
