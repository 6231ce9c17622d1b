// The steps between a request and its run. Any of them may refuse it, and none changes the thread.
import { applyBeforeRun } from '../run/before-run.ts'
import type { RunRequest } from '../run/request.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, type AdmittedRun, type RunHost } from '../run/run.ts'
import { unlessAborted } from '../util/async.ts'
import type { MemoryLease } from '../util/memory.ts'
import { fnv1a } from '../util/text.ts'
import { bindToView, checkNotWaiting } from './apps.ts'
import type { RunCommand } from './commands.ts'
import { runFootprint, sizeOfMessages } from './footprint.ts'
import { bringsNothing, newMessages, readIntake } from './intake.ts'
import type { Listing } from './listing.ts'
import { openMeter, type Meter } from './meter.ts'
import type { RunState } from './run-state.ts'
import type { Intake, ThreadStore } from './store.ts'

const NO_INTAKE: Intake = { added: [], closing: [], replacedCount: 0 }

/** What a request is admitted against. */
export interface Gate {
  store: ThreadStore
  listing: Listing
  previous: RunState | undefined
  host: RunHost
  memory: MemoryLease
  /** Aborted by a Stop. */
  signal: AbortSignal
  report(error: unknown): void
}

export interface Admission {
  intake: Intake
  /** Absent for a run that was stopped before it could start. */
  admitted?: AdmittedRun
  meter?: Meter
  /** The memory that the run needs once the request's messages are stored. */
  footprint: number
  /** Whether the owner's list was asked if there is room. */
  askedForRoom: boolean
}

/**
 * Passes what a request brings through `beforeRun`, and drops the rest of its history. A resent
 * message goes through too, or it would differ from its redacted copy and count as an edit.
 * @returns The request to go on with, and whether the hook changed anything.
 */
export async function screen(request: RunRequest, store: ThreadStore, host: RunHost) {
  const latest = store.latestRun()
  const isStored = bringsNothing(request, store, latest)
  if (isStored && store.hasRun(request.runId)) return { request, isChanged: false }
  const last = request.messages.slice(-1)
  const brought = [
    ...new Set([
      ...newMessages(request, store, latest),
      ...last.filter(({ role }) => role === 'user'),
    ]),
  ]
  if (isStored) {
    // The hook may refuse a retry. Changing its own output again would turn the retry into an edit.
    await applyBeforeRun(host, request, structuredClone(brought))
    return { request: { ...request, messages: last }, isChanged: false }
  }
  const before = fnv1a(JSON.stringify(brought))
  const screened = await applyBeforeRun(host, request, brought)
  return {
    request: { ...request, messages: screened },
    isChanged: fnv1a(JSON.stringify(screened)) !== before,
  }
}

export async function admit(command: RunCommand, gate: Gate): Promise<Admission> {
  const { store, listing, previous, host, memory, signal } = gate
  const asked = command.request.appCall
  if (asked) checkNotWaiting(previous)
  const appCall = asked && (await bindToView(asked, command.request.metadata, store.messages))
  const intake = appCall ? NO_INTAKE : readIntake(command, store, previous)
  // The run reads its history from storage. An edit removes the pause, so it answers none.
  const resume = intake.editedId === undefined ? command.request.resume : []
  const request = { ...command.request, messages: [], resume }

  const added = sizeOfMessages(intake.added)
  const { stored, attached } = store.media.sizes()
  const history = {
    text: added.text + Math.max(0, store.bytes() - stored),
    media: added.media + attached,
  }
  const footprint = runFootprint(request, history, host.config.limits())
  memory.growTo(footprint)

  const argsChars = appCall ? JSON.stringify(appCall.args).length : 0
  const ids = { owner: command.owner, threadId: request.threadId, runId: request.runId }
  const payer = { user: request.user, network: command.network }
  // The operator's per-user functions may be slow, and a Stop does not wait for them.
  const unlessStopped = <T>(work: Promise<T>) =>
    unlessAborted(work, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error
      return undefined
    })
  const [askedForRoom, meter] = await Promise.all([
    (intake.added.length > 0 || Boolean(appCall)) &&
      listing.checkRoom(ids, added.text + added.media + argsChars, previous?.ownerBytes),
    unlessStopped(openMeter(host.config, payer, gate.report)),
  ])
  // Last, because it uses up the pause that the request answers.
  const admitted = signal.aborted ? undefined : await unlessStopped(admitRun(request, host))

  const checked = { admitted, meter, footprint, askedForRoom }
  if (appCall) return { ...checked, intake, admitted: admitted && { ...admitted, appCall } }
  if (admitted?.resumed.length) return { ...checked, intake: { ...NO_INTAKE, added: intake.added } }
  const wasStoppedAnswering = !admitted && previous && resume.length > 0
  if (!wasStoppedAnswering && intake.added.length === 0 && !intake.retryFromSeq)
    throw nothingToRun()
  return { ...checked, intake }
}
