import type { RunErrorCode } from '../protocol/codes.ts'
import { MAX_TOOLS } from '../protocol/tools.ts'
import { isRecord, parseJson } from '../util/json.ts'
import { badAnswer, ModelError, type ProviderFault } from './errors.ts'

// Providers agree on neither the status nor the shape of these errors, so their words tell.
const BAD_CALL = /tool_use_failed|output_parse_failed|error parsing tool call/i
const BAD_KEY = /valid API key|API key not valid|incorrect API key|authentication_error/i
const NO_CREDIT = anyOf(
  /insufficient.(quota|balance|credit)/,
  /billing_(error|hard_limit|not_active)|arrearage/,
  /credit balance|(available|any) credits/,
  /API usage limits|daily free allocation|budget has been exceeded/,
)
const NO_MODEL = anyOf(
  /model.(not.(found|exist)|decommissioned)/,
  /(no such|unknown|not a valid|invalid).model\b/,
)
const MODERATED = /"flagged_input"|"content_filter"|content_policy_violation/
const TOO_LONG = anyOf(
  /context.(length|window|size|limit)/,
  /(prompt|input|request) (is )?too (long|large)|prompt exceeds max/,
  /(input|prompt) token count|maximum (prompt|model) length|model token limit/,
  /range of input length|reduce the length of/,
  /`inputs` tokens \+|tokens in the prompt cannot exceed/,
)
const NO_TOOLS = /not support tools|support tool use|--enable-auto-tool-choice|requires --jinja/i
/** Some servers answer these with a 404 or a 500, though only another request can help. */
const UNSUPPORTED = anyOf(
  /(image|file|pdf) input|unsupported content|not a multimodal/,
  /schema conversion|parse grammar/,
  /item with id/,
)
const NEEDS_RESPONSES = /v1\/responses|Responses API/i

/** An error as a provider sent it: as a reply, or as an event in its stream. */
export interface ProviderReply {
  /** Absent for an event. */
  status?: number
  text: string
  headers?: Headers
}

/**
 * Explains a provider's error in our own words. Its words become the `cause`.
 * @param redact Takes secrets out of the words that are kept.
 */
export function providerError(
  reply: ProviderReply,
  toolCount: number,
  redact = (text: string) => text,
): ModelError {
  const { text, headers } = reply
  const status = (reply.status ?? 0) >= 300 ? reply.status : (statusIn(text) ?? reply.status)
  const cause = redact(text)
  const options = { cause, provider: { status, ...namesIn(cause) } }
  if (BAD_CALL.test(text)) return badAnswer(options)

  const [code, problem] = explain(status, text, toolCount)
  const isOutage = code === 'model_unavailable' || code === 'model_rate_limited'
  return new ModelError(code, `${problem}${status ? ` (HTTP ${status})` : ''}.`, {
    ...options,
    retry: isOutage && headers?.get('X-Should-Retry') !== 'false' ? 'outage' : undefined,
    retryAfterMs: retryAfterMs(reply),
  })
}

function explain(
  status: number | undefined,
  text: string,
  toolCount: number,
): [code: RunErrorCode, problem: string] {
  if (status === 402 || NO_CREDIT.test(text)) {
    const problem = "The service's account with the model's provider is out of credit"
    return ['model_out_of_credit', problem]
  }
  if (status === 413 || TOO_LONG.test(text)) {
    return ['model_too_long', 'The request is too long for this model']
  }
  if (MODERATED.test(text)) {
    return ['model_content_filter', "The provider's content filter refused the request"]
  }
  if (NO_TOOLS.test(text)) {
    const advice = 'choose a MODEL that can, or start its server with tool calling on'
    return ['model_rejected', `This model cannot call tools; ${advice}`]
  }
  if (UNSUPPORTED.test(text)) return rejection(toolCount)
  if (status === undefined) return ['model_error', 'The model reported an error']
  if (status >= 500 || status === 408 || status === 409) {
    return ['model_unavailable', 'The model is unavailable']
  }
  if (status === 429) return ['model_rate_limited', 'The model is busy or over its quota']
  if (NEEDS_RESPONSES.test(text) && /chat.completions/i.test(text)) {
    return ['model_rejected', 'This model needs the Responses API; set MODEL_API to responses']
  }
  if (status === 404 || status === 410 || NO_MODEL.test(text)) {
    const advice = 'check MODEL, and MODEL_BASE_URL, which often ends in /v1'
    return ['model_not_found', `The provider has no such model, or has retired it; ${advice}`]
  }
  if (status < 400 || status === 405) {
    const advice = 'check MODEL_API, and MODEL_BASE_URL, which often ends in /v1'
    return ['model_rejected', `No model answers with a stream at this address; ${advice}`]
  }
  if (status === 401 || status === 403 || BAD_KEY.test(text)) {
    return ['model_unauthorized', "The model's provider refused the service's MODEL_API_KEY"]
  }
  return rejection(toolCount)
}

function rejection(toolCount: number): [RunErrorCode, string] {
  const hint =
    toolCount > MAX_TOOLS
      ? `. It offered ${toolCount} tools, and some providers take at most ${MAX_TOOLS}; have fewer page tools, local tools or tools.always`
      : ''
  return ['model_rejected', `The model's provider rejected the request${hint}`]
}

/** The status that an error sent under HTTP 200 stands for. */
function statusIn(text: string): number | undefined {
  const code = /"(?:code|status|statusCode)":\s*"?([45]\d\d)\b/.exec(text)?.[1]
  if (code) return Number(code)
  if (/"(rate_limit\w*|too_many_requests)"/.test(text)) return 429
  if (/"(overloaded|server|api|timeout)_error"|"server_is_overloaded"/.test(text)) return 500
  return /"(invalid_(request_error|image\w*|encrypted_content)|model_not_found)"/.test(text)
    ? 400
    : undefined
}

/** Only values that are a single word are kept: a sentence could quote the chat. */
function namesIn(text: string): ProviderFault {
  const [body] = [parseJson(text)].flat()
  if (!isRecord(body)) return {}
  const [error] = [body.error ?? body.errors].flat()
  const { type, status, code, param } = isRecord(error) ? error : body
  const word = (value: unknown) =>
    typeof value !== 'object' && /^[\w.[\]-]{1,80}$/.test(`${value ?? ''}`) ? `${value}` : undefined
  return { type: word(type ?? status), code: word(code), param: word(param) }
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

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i')
}
