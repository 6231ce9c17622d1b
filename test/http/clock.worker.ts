import app from '../../src/worker.ts'
import { withClock } from './clock.ts'

export default withClock(app)
export const { Thread, ThreadList, Pauses } = app
