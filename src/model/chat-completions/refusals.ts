import type { Endpoint } from '../../config/model.ts'
import type { RunErrorCode } from '../../protocol/codes.ts'
import { RunError } from '../../util/errors.ts'
import { PassingError } from '../failures.ts'

/** OpenAI's cap, and the lowest that is common. */
const USUAL_MAX_TOOLS = 128

// Providers agree on neither the status nor the shape of these errors, so their words tell.
const BAD_KEY = /valid API key|API key not valid/i
const NO_CREDIT = /insufficient_quota|credit balance|daily free allocation/i
const MODERATED = /"flagged_input"|"content_filter"/
const TOO_LONG = /context.(length|window)|prompt is too long|input token count/i

/** What is known of a request that a provider turned down, in a reply or in its stream. */
export interface ProviderReply {
  status: number
  text: string
  headers?: Headers
}

/** Explains a provider's error in our own words. Its words go only to `onError`, without the key. */
export function refusalOf(reply: ProviderReply, endpoint: Endpoint, toolCount: number): RunError {
  const { text, headers } = reply
  const status = reply.status < 300 ? (statusIn(text) ?? reply.status) : reply.status
  const [code, problem, passes] = explain(status, text, toolCount)
  const message = `${problem} (HTTP ${status}).`
  const cause = withoutKey(text, endpoint)
  return passes && headers?.get('X-Should-Retry') !== 'false'
    ? new PassingError(code, message, cause, retryAfterMs(reply))
    : new RunError(code, message, { cause })
}

/** The status that an error sent under HTTP 200 stands for. */
export function statusIn(text: string): number | undefined {
  const code = /"code":\s*"?([45]\d\d)\b/.exec(text)?.[1]
  if (code) return Number(code)
  if (/"(rate_limit\w*|insufficient_quota)"/.test(text)) return 429
  return /"(overloaded|server|api)_error"/.test(text) ? 500 : undefined
}

export function withoutKey(text: string, { apiKey }: Endpoint): string {
  return apiKey ? text.replaceAll(apiKey, '[MODEL_API_KEY]') : text
}

function explain(
  status: number,
  text: string,
  toolCount: number,
): [code: RunErrorCode, problem: string, passes?: true] {
  if (status >= 500 || status === 408 || status === 409) {
    return ['model_unavailable', 'The model is unavailable', true]
  }
  if (status === 402 || NO_CREDIT.test(text)) {
    return [
      'model_rate_limited',
      "The service's account with the model's provider is out of credit",
    ]
  }
  if (status === 429) return ['model_rate_limited', 'The model is busy or over its quota', true]
  if (status < 400 || status === 404 || status === 405) {
    const advice = 'check MODEL and MODEL_BASE_URL, which often ends in /v1'
    return ['model_rejected', `No such model answers with a stream; ${advice}`]
  }
  if (MODERATED.test(text)) {
    return ['model_content_filter', "The provider's content filter refused the request"]
  }
  if (status === 401 || status === 403 || BAD_KEY.test(text)) {
    return ['model_unauthorized', "The model's provider refused the service's MODEL_API_KEY"]
  }
  if (status === 413 || TOO_LONG.test(text)) {
    const advice = 'start a new one, or lower historyChars and resultChars in LIMITS'
    return ['model_rejected', `The chat is too long for this model; ${advice}`]
  }
  const hint =
    toolCount > USUAL_MAX_TOOLS
      ? `. It offered ${toolCount} tools, and some providers take at most ${USUAL_MAX_TOOLS}; list fewer with tools.allow in MCP_SERVERS`
      : ''
  return ['model_rejected', `The model's provider rejected the request${hint}`]
}

function retryAfterMs({ headers, text }: ProviderReply): number | undefined {
  const after = headers?.get('Retry-After') || undefined
  const waits = [
    Number(headers?.get('Retry-After-Ms') || undefined),
    Number(after) * 1000,
    Date.parse(after ?? '') - Date.now(),
    // Gemini says it in the body.
    Number(/(?:"retryDelay":\s*"|retry in )([\d.]+)s/.exec(text)?.[1]) * 1000,
  ]
  const wait = waits.find((ms) => !Number.isNaN(ms))
  return wait && Math.max(0, wait)
}
