import { toServerSentEventsResponse, type StreamChunk } from '@tanstack/ai'
import { isLastEvent, type RunEvent } from '../protocol/events.ts'
import type { PauseStore } from '../run/pause.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, startRun, type RunHost } from '../run/run.ts'
import { objectOf } from '../storage/bindings.ts'

import { Queue } from '../util/async.ts'
import { sseResponse } from '../util/stream.ts'
import type { AppContext } from './context.ts'
import { ownerOf } from './identity.ts'
import { readRunRequest } from './input.ts'

/** `POST /agent`: a run that lives as long as its connection. */
export async function runAgent(c: AppContext): Promise<Response> {
  const request = await readRunRequest(c)
  const host: RunHost = {
    config: c.var.config,
    pauses: remotePauses(c, request.threadId),
    waitUntil: (work) => c.executionCtx.waitUntil(work),
  }
  const admitted = await admitRun(request, host)
  const cancelledNothing = request.resume.length > 0 && admitted.resumed.length === 0
  const role = request.messages.at(-1)?.role
  if (cancelledNothing && role !== 'user' && role !== 'tool') throw nothingToRun()

  const events = new Queue<RunEvent>()
  const run = startRun(admitted, host, request.messages.toReversed(), (event) => {
    events.push(event)
    if (isLastEvent(event)) events.close()
  })
  // After a hang-up the run still has servers to tell, and its line to log.
  host.waitUntil(run.done)
  const { signal } = c.req.raw
  if (signal.aborted) run.stop()
  signal.addEventListener('abort', run.stop)

  const { body } = toServerSentEventsResponse(events as AsyncIterable<StreamChunk>)
  const frames = body!.getReader()
  return sseResponse({ next: () => frames.read() }, run.stop)
}

/** Reaches for its Durable Object only when used, so a run without a pause touches no storage. */
function remotePauses(c: AppContext, threadId: string): PauseStore {
  const withPauses = async <T>(use: (pauses: PauseStore) => T | Promise<T>) =>
    use(objectOf(c.var.config, 'PAUSES', await ownerOf(c.var.caller), threadId) as PauseStore)
  return {
    save: (pause) => withPauses((pauses) => pauses.save(pause)),
    find: (id) => withPauses((pauses) => pauses.find(id)),
    take: (id) => withPauses((pauses) => pauses.take(id)),
    cancel: (toolCallIds) => withPauses((pauses) => pauses.cancel(toolCallIds)),
  }
}
