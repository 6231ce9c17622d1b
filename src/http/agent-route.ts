import { toServerSentEventsResponse, type StreamChunk } from '@tanstack/ai'
import { isLastEvent, type RunEvent } from '../protocol/events.ts'
import type { PauseStore } from '../run/pause.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, startRun, type Run, type RunHost } from '../run/run.ts'
import { callObject } from '../storage/bindings.ts'
import { runFootprint } from '../storage/footprint.ts'
import { Queue, type Awaitable } from '../util/async.ts'
import { busy, type MemoryLease } from '../util/memory.ts'
import { sseResponse } from '../util/stream.ts'
import type { AppContext } from './context.ts'
import { ownerOf } from './identity.ts'
import { readRunRequest } from './input.ts'

/** Longer than a thread's reader gets when memory is short, as this one cannot resume. */
const READER_PATIENCE_MS = 5000

/** `POST /agent`: a run that lives as long as its connection. */
export async function runAgent(c: AppContext): Promise<Response> {
  const { config, memory } = c.var
  const request = await readRunRequest(c)
  // The history was paid for as it was read.
  if (!memory.take(runFootprint(request, { text: 0, media: 0 }, config.limits()))) throw busy()
  const host: RunHost = {
    config,
    memory,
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

/** Calls its Durable Object only when used, so a run without a pause touches no storage. */
function remotePauses(c: AppContext, threadId: string): PauseStore {
  const { config, caller } = c.var
  const withPauses = async <T>(use: (pauses: PauseStore) => Awaitable<T>): Promise<T> =>
    callObject(config, 'PAUSES', { owner: await ownerOf(caller), threadId }, (pauses) =>
      use(pauses as unknown as PauseStore),
    )
  // Callers with no user and no key share one owner, and a model's call ids can be guessed.
  // The random id of the message is then the only proof that a pause is the caller's.
  const isAnonymous = !caller.user && !caller.clientKey
  return {
    save: (pause) => withPauses((pauses) => pauses.save(pause)),
    find: (id) => withPauses((pauses) => pauses.find(id)),
    take: (id) => withPauses((pauses) => pauses.take(id)),
    takeAbandoned: ({ messageId, toolCallIds }) =>
      withPauses((pauses) =>
        pauses.takeAbandoned({ messageId, toolCallIds: isAnonymous ? [] : toolCallIds }),
      ),
  }
}
