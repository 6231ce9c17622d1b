import { createApp } from '../../src/index.ts'
import { RIG_OPTIONS } from './rig-options.ts'

const app = createApp(RIG_OPTIONS)

export default app
export const { Thread, ThreadList, Pauses } = app
