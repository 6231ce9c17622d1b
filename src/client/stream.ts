import { createParser } from 'eventsource-parser'
import { isLastEvent, type LastEvent, type RunEvent } from '../protocol/events.ts'
import { threadPath, type SendRequest } from './client.ts'
import { ChatError, ignore, toChatError } from './errors.ts'

/** The service writes every 2 s, so this much silence is a dead connection. */
const SILENCE_MS = 20_000
const RECONNECT_DELAYS_MS = [200, 500, 1000, 2000, 4000, 8000, 15_000, 15_000]

interface StreamOptions {
  request: SendRequest
  signal: AbortSignal
  /** The stored thread. Without one, the run lives only as long as its connection. */
  threadId?: string
  /** Starts a run. Without it, the thread's latest run is followed. */
  input?: object
  onEvent(event: RunEvent): void
  onConnection(connected: boolean): void
}

/** Delivers each event of a run once, across dropped connections, and returns the last. */
export async function streamRun(options: StreamOptions): Promise<LastEvent> {
  const { request, signal, threadId, input } = options
  const onEvent = (event: RunEvent, id?: string) => {
    started = true
    if (id) [lastEventId, failures] = [id, 0]
    if (!signal.aborted) options.onEvent(event)
  }
  let started = false
  let lastEventId: string | undefined
  let failures = 0
  if (!threadId) return readEvents(await request('/agent', { json: input, signal }), onEvent)

  for (;;) {
    try {
      // Posting again is safe: the same runId joins the run, if the first post did arrive.
      const response = await (input && !started
        ? request(`${threadPath(threadId)}/runs`, { json: input, signal })
        : request(`${threadPath(threadId)}/events`, { lastEventId, signal }))
      if (started) options.onConnection(true)
      return await readEvents(response, onEvent, SILENCE_MS)
    } catch (thrown) {
      const delay = RECONNECT_DELAYS_MS[failures++]
      // Until the run is known to exist, the user is better off hearing of the failure.
      if (signal.aborted || !delay || !mayPass(thrown) || (!started && failures > 1)) throw thrown
      if (started) options.onConnection(false)
      await new Promise((resolve) => setTimeout(resolve, delay))
    }
  }
}

function mayPass(thrown: unknown): boolean {
  const { code, status = 0 } = toChatError(thrown)
  return status > 500 || ['offline', 'stream_cut', 'token_failed'].includes(code)
}

/** The events of one chunk are delivered together, so that they cost one render. */
async function readEvents(
  response: Response,
  onEvent: (event: RunEvent, id?: string) => void,
  silenceMs?: number,
): Promise<LastEvent> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
  let last: LastEvent | undefined
  const parser = createParser({
    onEvent({ data, id }) {
      const event: RunEvent = JSON.parse(data)
      onEvent(event, id)
      if (isLastEvent(event)) last = event
    },
  })
  const hangUp = () => void reader?.cancel().catch(ignore)
  try {
    while (!last) {
      const watchdog = silenceMs && setTimeout(hangUp, silenceMs)
      const chunk = await reader?.read().catch(ignore)
      clearTimeout(watchdog)
      if (!chunk || chunk.done) throw new ChatError('stream_cut')
      parser.feed(chunk.value)
    }
    return last
  } finally {
    hangUp()
  }
}
