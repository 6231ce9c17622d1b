import type { InputRequiredResult } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { CallError } from '../../util/errors.ts'
import type { Form } from '../source.ts'

/** Forms are stored with their pause, and are in every copy of the run's last event. */
const MAX_FORM_CHARS = 64_000

const formRequest = z.object({
  method: z.literal('elicitation/create'),
  params: z.object({ message: z.string(), requestedSchema: z.record(z.string(), z.unknown()) }),
})

/** The questions that a server has for the user. Throws a `CallError` if they cannot be asked. */
export function readForms({ inputRequests = {} }: InputRequiredResult): Form[] {
  const forms = Object.entries(inputRequests).map(([key, request]) => {
    const params = formRequest.safeParse(request).data?.params
    if (!params)
      throw new CallError(
        'server_error',
        'The tool asked for input other than a form, which is not supported.',
      )
    return { key, message: params.message, schema: params.requestedSchema }
  })
  if (JSON.stringify(forms).length > MAX_FORM_CHARS) {
    throw new CallError('result_too_large', "The tool's form is too large.")
  }
  return forms
}
