import type { ResumeEntry } from '@ag-ui/core'
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker'
import * as z from 'zod'
import type { Form, InputReply } from '../tools/mcp/elicitation.ts'
import { Refusal } from '../util/errors.ts'
import { isRecord } from '../util/json.ts'

/** Some keywords of a schema, such as `uniqueItems`, take quadratic time. */
const MAX_PAYLOAD_CHARS = 64_000
const MAX_CHOICES = 1000

/** All that MCP lets a form return. A server would refuse more, after the pause was used up. */
const formValues = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean(), z.array(z.string()).max(MAX_CHOICES)]),
)

export function isApproval(answer: ResumeEntry | undefined): boolean {
  if (answer?.status !== 'resolved') return false
  const payload: unknown = answer.payload
  if (isRecord(payload) && payload.approved === false) return false
  // Other keys, such as edited arguments, would approve something that is not what runs.
  if (isRecord(payload) && payload.approved === true && Object.keys(payload).length === 1)
    return true
  throw invalidAnswer(
    'The payload of an approval is { "approved": true } or { "approved": false }.',
  )
}

export function formResponse(
  form: Form,
  answer: ResumeEntry | undefined,
): NonNullable<InputReply['inputResponses']>[string] {
  if (answer?.status !== 'resolved') return { action: 'cancel' }
  const given: unknown = answer.payload ?? {}
  if (JSON.stringify(given).length > MAX_PAYLOAD_CHARS)
    throw invalidAnswer(`The payload of a form holds at most ${MAX_PAYLOAD_CHARS} characters.`)
  const values = formValues.safeParse(given).data
  if (!values) {
    throw invalidAnswer(
      'The payload of a form is an object of strings, numbers, booleans and lists of strings.',
    )
  }
  const content = { ...defaultsOf(form), ...values }
  if (!fits(form, content))
    throw invalidAnswer("The payload does not match the interrupt's responseSchema.")
  return { action: 'accept', content }
}

function fits({ schema }: Form, content: object): boolean {
  try {
    return new CfWorkerJsonSchemaValidator().getValidator(schema)(content).valid
  } catch {
    // Such as a pattern of another regex dialect. No answer could pass, so the server judges.
    return true
  }
}

function defaultsOf({ schema: { properties } }: Form): Record<string, unknown> {
  const fields = Object.entries(isRecord(properties) ? properties : {})
  return Object.fromEntries(
    // Pydantic gives an optional field the default `null`, which is not a value of a form.
    fields.flatMap(([name, field]) =>
      isRecord(field) && field.default != null ? [[name, field.default]] : [],
    ),
  )
}

export function invalidAnswer(message: string): Refusal {
  return new Refusal(422, 'invalid_answer', message)
}
