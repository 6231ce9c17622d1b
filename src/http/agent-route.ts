import { toServerSentEventsResponse, type StreamChunk } from '@tanstack/ai'
import { isLastEvent, type RunEvent } from '../protocol/events.ts'
import { applyBeforeRun } from '../run/before-run.ts'
import { reporter } from '../run/report.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, startRun, type Run } from '../run/run.ts'
import { runFootprint } from '../storage/footprint.ts'
import { openMeter, SETTLE_MS } from '../storage/meter.ts'
import { ignore, Queue, within } from '../util/async.ts'
import { busy, type MemoryLease } from '../util/memory.ts'
import { sseResponse } from '../util/stream.ts'
import { remotePauses } from './agent-pauses.ts'
import { connectionsOf } from './connection-routes.ts'
import type { AppContext } from './context.ts'
import { withStepRecords } from './front-ends/step-records.ts'
import { readRunRequest } from './input.ts'
import { networkOf } from './rate-limit.ts'
import { subjectOf } from './subject.ts'

/** Longer than a thread's reader gets when memory is short, as this one cannot resume. */
const READER_PATIENCE_MS = 5000

/** `POST /agent`: a run that lives as long as its connection. */
export async function runAgent(c: AppContext): Promise<Response> {
  const { config, memory } = c.var
  const subject = subjectOf(c)
  const posted = await readRunRequest(c)
  const { threadId, runId, user } = posted
  // The history was paid for as it was read.
  if (!memory.take(runFootprint(posted, { text: 0, media: 0 }, config.limits()))) throw busy()
  const waitUntil = (work: Promise<unknown>) => c.executionCtx.waitUntil(work)
  const report = reporter(config, c.executionCtx, { threadId, runId })
  const [messages, meter] = await Promise.all([
    applyBeforeRun({ config, waitUntil }, posted, posted.messages),
    openMeter(config, { user, network: networkOf(c) }, report),
  ])
  const request = { ...posted, messages }
  const pauses = remotePauses(c, threadId, subject)
  const host = { config, memory, meter, pauses, connections: connectionsOf(c), waitUntil }
  const admitted = await admitRun(request, host)
  const cancelledNothing = request.resume.length > 0 && admitted.resumed.length === 0
  const role = request.messages.at(-1)?.role
  if (cancelledNothing && role !== 'user' && role !== 'tool') throw nothingToRun()

  const events = new Queue<RunEvent>()
  const deliver = withStepRecords((event) => {
    if (!isLastEvent(event)) return events.push(event)
    const end = () => {
      events.push(event)
      events.close()
    }
    // Whoever has seen a run end can read its usage.
    if (meter) waitUntil(within(SETTLE_MS, meter.settled, ignore).then(end))
    else end()
  })
  const chat = { newestFirst: request.messages.toReversed(), length: request.messages.length }
  const run = startRun(admitted, host, chat, deliver)
  const stop = superviseRun(c, run, memory.share())
  return sseResponse(encodeEvents(events), {
    leases: [memory.share()],
    onHangUp: stop,
    patienceMs: READER_PATIENCE_MS,
  })
}

/**
 * Ties a run to its request, and releases `memory` when it ends.
 * @returns A function that stops it, and that keeps nothing of an ended run in memory.
 */
function superviseRun(c: AppContext, run: Run | undefined, memory: MemoryLease): () => void {
  const stop = () => run?.stop()
  const ended = run!.done.then(() => {
    run = undefined
    memory.release()
  })
  // After a hang-up the run still has servers to tell, and its line to log.
  c.executionCtx.waitUntil(ended)
  const { signal } = c.req.raw
  if (signal.aborted) stop()
  signal.addEventListener('abort', stop)
  return stop
}

function encodeEvents(events: AsyncIterable<RunEvent>) {
  const frames = toServerSentEventsResponse(events as AsyncIterable<StreamChunk>).body!.getReader()
  return { next: () => frames.read() }
}
