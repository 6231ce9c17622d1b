import type * as z from 'zod'
import type { Limits } from '../config/limits.ts'
import type { PageContextEntry } from '../config/page-context.ts'
import { decodeMetadata, MetadataError, type Metadata } from '../metadata/index.ts'
import type { RefusalCode } from '../protocol/codes.ts'
import type { Message } from '../protocol/events.ts'
import { textOfFile } from '../protocol/text-files.ts'
import type { CallerRequest, RunRequest } from '../run/request.ts'
import { Refusal } from '../util/errors.ts'
import { issuePath } from '../util/issues.ts'
import { readBody } from './body.ts'
import type { AppContext } from './context.ts'
import { restoreHistory } from './front-ends/history.ts'
import { withPins } from './pins.ts'
import { inputSchema } from './input-schema.ts'

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/
const MAX_LISTED_FAULTS = 20
const MAX_PAGE_CONTEXT = { entries: 1000, chars: 100_000 }

/** Reads and checks the body of a run, or throws the `Refusal` that names what is wrong. */
export async function readRunRequest(c: AppContext): Promise<RunRequest> {
  const { config, memory } = c.var
  const limits = config.limits()
  const body = await readBody(c.req.raw, limits, memory)
  const fields = readMetadata(body.context)
  if (Array.isArray(body.messages) && body.messages.length > limits.messages) {
    throw new Refusal(
      422,
      'too_many_messages',
      `A request holds at most ${limits.messages} messages.`,
    )
  }

  const input = check(inputSchema, body, 'invalid_body')
  const messages = restoreHistory(input.messages.filter((message) => 'id' in message))
  checkLatestMessage(messages, limits)
  if (input.appCall && (messages.length > 0 || input.resume?.length))
    throw new Refusal(
      422,
      'invalid_body',
      'A request with appCall can have no messages and no resume.',
    )
  return {
    threadId: input.threadId,
    runId: input.runId,
    messages,
    pageTools: (input.tools ?? []).map(({ name, description = '', parameters = {} }) => ({
      name,
      description,
      inputSchema: parameters,
    })),
    pageContext: checkPageContext(config.modelContext()(input.context ?? [])),
    resume: input.resume ?? [],
    appCall: input.appCall,
    ...callerFields(c, fields),
  }
}

/** Reads the body of an app's request, which has metadata in `context` as that of a run does. */
export async function readAppRequest<T>(c: AppContext, schema: z.ZodType<T>) {
  const body = await readBody(c.req.raw, c.var.config.limits(), c.var.memory)
  return { caller: callerOutsideRun(c, body.context), input: check(schema, body, 'invalid_body') }
}

/** Reads the body of a warm-up: metadata in `context`, or no body at all. */
export async function readWarmRequest(c: AppContext) {
  const { raw } = c.req
  const hasBody = raw.body !== null && raw.headers.get('Content-Length') !== '0'
  const body = hasBody ? await readBody(raw, c.var.config.limits(), c.var.memory) : {}
  return callerOutsideRun(c, body.context)
}

function callerOutsideRun(c: AppContext, context: unknown): Omit<CallerRequest, 'threadId'> {
  return { ...callerFields(c, readMetadata(context)), runId: crypto.randomUUID() }
}

function callerFields(c: AppContext, fields: Metadata): Omit<CallerRequest, 'threadId' | 'runId'> {
  const { user, issuer, token } = c.var.caller
  const traceparent = c.req.header('traceparent')
  return {
    metadata: withPins(fields, user?.pinned),
    user,
    issuer,
    userToken: token,
    traceparent: traceparent && TRACEPARENT.test(traceparent) ? traceparent : undefined,
  }
}

/** Parses a value, or throws a 422 that lists its faults. */
export function check<T>(schema: z.ZodType<T>, value: unknown, code: RefusalCode): T {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  const faults = result.error.issues.slice(0, MAX_LISTED_FAULTS).map((issue) => {
    const name = issuePath(issue)
    return { code, name, message: `${name}: ${issue.message}` }
  })
  throw new Refusal(422, code, faults[0]!.message, { faults })
}

/** The model must get the latest message whole. Older ones can be left out of its history. */
function checkLatestMessage(messages: Message[], { historyChars }: Limits): void {
  const content = messages.findLast((message) => message.role === 'user')?.content ?? ''
  const chars =
    typeof content === 'string'
      ? content.length
      : content.reduce(
          (sum, part) => sum + ((part.type === 'text' ? part.text : textOfFile(part))?.length ?? 0),
          0,
        )
  if (chars <= historyChars) return
  const message = `The message has ${chars} characters, and at most ${historyChars} are allowed.`
  throw new Refusal(422, 'message_too_long', message)
}

function checkPageContext(entries: PageContextEntry[]): PageContextEntry[] {
  const { entries: maxEntries, chars: maxChars } = MAX_PAGE_CONTEXT
  const chars = entries.reduce(
    (sum, entry) => sum + entry.description.length + entry.value.length,
    0,
  )
  if (entries.length <= maxEntries && chars <= maxChars) return entries
  const message = `The context that MODEL_CONTEXT allows holds more than ${maxChars} characters or ${maxEntries} entries.`
  throw new Refusal(422, 'invalid_body', message)
}

function readMetadata(context: unknown): Metadata {
  try {
    return decodeMetadata(Array.isArray(context) ? context : [])
  } catch (error) {
    if (!(error instanceof MetadataError)) throw error
    throw new Refusal(422, error.code, error.faults[0]!.message, { faults: error.faults })
  }
}
