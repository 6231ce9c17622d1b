import type { Endpoint } from '../../config/model.ts'
import type { RunErrorCode } from '../../protocol/events.ts'
import { RunError } from '../../util/errors.ts'
import { readJsonText } from '../../util/json-guard.ts'

const RETRIES = 2
const FIRST_BACKOFF_MS = 400
/** A user would rather hear of the failure than wait longer. */
const MAX_WAIT_MS = 30_000
const MAX_ERROR_BYTES = 16_384

/** Sends the request, again if the endpoint is busy or down, and returns its event stream. */
export async function postCompletion(
  endpoint: Endpoint,
  body: string,
  signal: AbortSignal | null | undefined,
): Promise<ReadableStream<Uint8Array>> {
  const headers: Record<string, string> = {
    'Content-Type': 'application/json',
    Accept: 'text/event-stream',
  }
  if (endpoint.apiKey) headers.Authorization = `Bearer ${endpoint.apiKey}`

  for (let attempt = 0; ; attempt++) {
    // A redirect could take the key to another host.
    const reply = await fetch(endpoint.url, {
      method: 'POST',
      headers,
      body,
      signal,
      redirect: 'manual',
    }).catch(
      (cause: unknown) =>
        new RunError('model_unavailable', 'The model could not be reached.', { cause }),
    )
    const answered = reply instanceof Response
    if (answered && reply.ok && reply.body && isEventStream(reply)) return reply.body

    const error = answered ? await refusalOf(reply, endpoint) : reply
    const backoff = FIRST_BACKOFF_MS * 2 ** attempt * (1 + Math.random() / 2)
    const wait = (answered ? retryAfterMs(reply.headers) : undefined) ?? backoff
    const passing = error.code === 'model_unavailable' || error.code === 'model_rate_limited'
    if (!passing || attempt === RETRIES || wait > MAX_WAIT_MS) throw error
    await scheduler.wait(wait, { signal: signal ?? undefined })
  }
}

function isEventStream(reply: Response): boolean {
  return !/json|html/i.test(reply.headers.get('Content-Type') ?? '')
}

async function refusalOf(reply: Response, endpoint: Endpoint): Promise<RunError> {
  const [code, problem] = explain(reply.status)
  const text = await readJsonText(reply.body, MAX_ERROR_BYTES).catch(() => '')
  return new RunError(code, `${problem} (HTTP ${reply.status}).`, {
    cause: withoutKey(text, endpoint),
  })
}

function explain(status: number): [RunErrorCode, string] {
  if (status === 401 || status === 403) {
    return ['model_unauthorized', "The model's provider refused the service's MODEL_API_KEY"]
  }
  if (status === 429) return ['model_rate_limited', 'The model is busy or over its quota']
  if (status >= 500 || status === 408) return ['model_unavailable', 'The model is unavailable']
  if (status < 400 || status === 404 || status === 405) {
    return [
      'model_rejected',
      'No such model answers with a stream; check MODEL and MODEL_BASE_URL, which often ends in /v1',
    ]
  }
  return ['model_rejected', "The model's provider rejected the request"]
}

function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get('Retry-After')?.trim()
  if (!value) return undefined
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000
  return Number.isNaN(ms) ? undefined : Math.max(0, ms)
}

/** A provider's own words, fit for the operator's `onError`. */
export function withoutKey(text: string, { apiKey }: Endpoint): string {
  return apiKey ? text.replaceAll(apiKey, '[MODEL_API_KEY]') : text
}
