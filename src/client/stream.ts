import { createParser } from 'eventsource-parser'
import { isLastEvent, type RunEvent } from '../protocol/events.ts'
import { sleep } from './async.ts'
import { ChatError, ignore, toChatError } from './errors.ts'
import { threadPath, type SendRequest } from './http.ts'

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
  /** The id of the latest ending that the page has. If it has missed a run, it gets a snapshot. */
  after?: string
  onEvent(event: RunEvent, id?: string): void
  onConnection(isUp: boolean): void
}

/** Delivers each event of a run once, across dropped connections, until the last. */
export async function streamRun(options: StreamOptions): Promise<void> {
  const { request, signal, threadId, input, after } = options
  let started = false
  let lastEventId = after
  let failures = 0
  function onEvent(event: RunEvent, id?: string) {
    if (!started) lastEventId = undefined
    started = true
    if (id) [lastEventId, failures] = [id, 0]
    if (!signal.aborted) options.onEvent(event, id)
  }
  if (!threadId) {
    const response = await request('/agent', { json: input, signal })
    if (await readEvents(response, onEvent)) return
    throw new ChatError('stream_cut')
  }

  for (;;) {
    try {
      // Posting again is safe: the same runId joins the run, if the first post did arrive.
      const json = started ? undefined : input
      const path = `${threadPath(threadId)}/${json ? 'runs' : 'events'}?media=refs`
      const response = await request(path, { json, lastEventId, signal })
      if (started && !signal.aborted) options.onConnection(true)
      if (await readEvents(response, onEvent, SILENCE_MS)) return
      // An empty reply says that nothing has happened since `after`.
      if (after && !input && !started) return
      throw new ChatError('stream_cut')
    } catch (thrown) {
      const error = toChatError(thrown)
      const delay = RECONNECT_DELAYS_MS[failures++]
      // Until the run is known to exist, the user is better off hearing of the failure.
      const mayRetry = started
        ? isTransient(error) || !!error.retryAfter
        : isTransient(error) && failures === 1
      if (signal.aborted || !delay || !mayRetry) throw error
      if (started) options.onConnection(false)
      await sleep(delay)
    }
  }
}

/** `busy` is left out, as each request has waited for it already. */
function isTransient({ code, status = 0 }: ChatError): boolean {
  if (code === 'offline' || code === 'stream_cut' || code === 'token_failed') return true
  return status >= 500 && code !== 'invalid_config' && code !== 'busy'
}

/**
 * Resolves to true after the run's last event, and to false for an empty reply. The events of one
 * chunk are delivered together, so that they cost one render.
 */
async function readEvents(
  response: Response,
  onEvent: (event: RunEvent, id?: string) => void,
  silenceMs?: number,
): Promise<boolean> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
  let hasEnded = false
  let hasText = false
  const parser = createParser({
    onEvent({ data, id }) {
      const event: RunEvent = JSON.parse(data)
      onEvent(event, id)
      hasEnded ||= isLastEvent(event)
    },
  })
  const hangUp = () => void reader?.cancel().catch(ignore)
  try {
    while (!hasEnded) {
      const watchdog = silenceMs && setTimeout(hangUp, silenceMs)
      const chunk = await reader?.read().catch(ignore)
      clearTimeout(watchdog)
      if (chunk?.done && !hasText) return false
      if (!chunk || chunk.done) throw new ChatError('stream_cut')
      hasText = true
      parser.feed(chunk.value)
    }
    return true
  } finally {
    hangUp()
  }
}
