import type { ResumeEntry } from '@ag-ui/core'
import * as z from 'zod'
import { fieldsOf, fits } from '../tools/form-schema.ts'
import type { Form, FormResponse } from '../tools/source.ts'
import { Refusal, type Fault } from '../util/errors.ts'
import { isRecord } from '../util/json.ts'

/** Some keywords of a schema, such as `uniqueItems`, take quadratic time. */
const MAX_PAYLOAD_CHARS = 64_000
const MAX_CHOICES = 1000

/** The values that a form can hold. `null` is a field that the user has cleared. */
const formValues = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean(), z.array(z.string()).max(MAX_CHOICES), z.null()]),
)

/**
 * assistant-ui adds a `reason`, which goes nowhere. Any other key, such as edited arguments, could
 * approve something that is not what runs.
 */
const consent = z.strictObject({ approved: z.literal(true), reason: z.string().nullish() })

/** Reads the answer to an approval. Throws a `Refusal` unless it is a plain yes or no. */
export function isApproval(answer: ResumeEntry): boolean {
  if (answer.status !== 'resolved') return false
  const payload: unknown = answer.payload
  if (isRecord(payload) && payload.approved === false) return false
  if (consent.safeParse(payload).success) return true
  throw invalidAnswer(
    'The payload of an approval is { "approved": true } or { "approved": false }, and at most a "reason" besides. Arguments cannot be edited.',
  )
}

/**
 * Reads the answer to a form. A bad one is refused here, while the pause is still open: the tool
 * would refuse it only after the pause was used up.
 */
export function formResponse(form: Form, answer: ResumeEntry): FormResponse {
  const given: unknown = answer.payload ?? {}
  if (answer.status !== 'resolved')
    return { action: isRecord(given) && given.action === 'decline' ? 'decline' : 'cancel' }
  if (form.url) return { action: 'accept' }
  if (JSON.stringify(given).length > MAX_PAYLOAD_CHARS)
    throw invalidAnswer(`The payload of a form holds at most ${MAX_PAYLOAD_CHARS} characters.`)
  const values = formValues.safeParse(given).data
  if (!values) {
    throw invalidAnswer(
      'The payload of a form is an object of strings, numbers, booleans and lists of strings.',
    )
  }
  const filled = Object.entries({ ...defaultsOf(form), ...values })
  // Pydantic gives an optional field the default `null`, which is also left out here.
  const content = Object.fromEntries(filled.filter(([, value]) => value != null))
  if (fits(form.schema, content)) return { action: 'accept', content }
  const message = "The payload does not match the interrupt's responseSchema."
  const faults = fieldFaults(form, content)
  throw new Refusal(422, 'invalid_answer', message, faults.length > 0 ? { faults } : {})
}

/** Names the fields that are wrong, so that a client can show a message at each. */
function fieldFaults(form: Form, content: Record<string, unknown>): Fault[] {
  const required = [form.schema.required].flat()
  return fieldsOf(form).flatMap(([name, field]) => {
    const isGiven = Object.hasOwn(content, name)
    if (isGiven ? fits(field, content[name]) : !required.includes(name)) return []
    const message = isGiven ? 'This value does not fit the field.' : 'This field is required.'
    return { code: 'invalid_answer', name, message }
  })
}

function defaultsOf(form: Form): Record<string, unknown> {
  return Object.fromEntries(fieldsOf(form).map(([name, field]) => [name, field.default]))
}

export function invalidAnswer(message: string): Refusal {
  return new Refusal(422, 'invalid_answer', message)
}
