// Nothing leaves a Durable Object until its earlier writes are durable. So for the usual request,
// one new message, the model is asked first, and the message is stored while the model thinks.
import type { Message } from '../protocol/events.ts'
import type { AdmittedRun, RunHost } from '../run/run.ts'
import { ignore } from '../util/async.ts'
import { recordRun, type RecordedRun, type Recording } from './recorded-run.ts'
import type { Intake, NewRun } from './store.ts'

/** A run that has asked the model, and holds its output until the request is stored. */
export interface HeadStart {
  /** The request is stored, so the run may go on. */
  release(): RecordedRun
  /** It could not be stored. The run ends, and stores nothing either. */
  abandon(error: unknown): void
}

/** Starts a run before its request is stored. `undefined` for a request that must be stored first. */
export async function giveHeadStart(
  admitted: AdmittedRun,
  host: RunHost,
  { run, intake, store, report }: { run: NewRun; intake: Intake } & Omit<Recording, 'state'>,
): Promise<HeadStart | undefined> {
  const message = admitted.resumed.length === 0 && onlyMessageOf(intake)
  if (!message) return undefined
  const lastSeq = store.messages.lastSeq()
  const state = { ...run, baseSeq: lastSeq + 1 }
  const newestFirst = prepend(message, store.messages.newestFirst(0, lastSeq))
  const chat = { newestFirst, length: state.baseSeq }
  const { promise: stored, resolve, reject } = Promise.withResolvers<void>()
  stored.catch(ignore)
  const recorded = recordRun(admitted, { ...host, stored }, { state, store, chat, report })
  // Unless it has to wait for a server, the run has sent its request by now.
  await scheduler.wait(0)
  return {
    release() {
      resolve()
      return recorded
    },
    abandon(error) {
      recorded.stop()
      reject(error)
    },
  }
}

/** The text message that a request adds, if it does nothing else to the thread. */
function onlyMessageOf({ added, closing, replacedCount }: Intake): Message | undefined {
  const [message] = added
  const isAlone = added.length === 1 && closing.length === 0 && replacedCount === 0
  const isText = message?.role === 'user' && typeof message.content === 'string'
  return isAlone && isText ? message : undefined
}

function* prepend<T>(first: T, rest: Iterable<T>): Generator<T> {
  yield first
  yield* rest
}
