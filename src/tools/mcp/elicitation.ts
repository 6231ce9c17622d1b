import type { InputRequiredResult } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { CallError } from '../../util/errors.ts'

/** Forms wait in storage, and in every copy of the run's last event. */
const MAX_FORM_CHARS = 64_000

export interface Form {
  /** The server's name for this request. */
  key: string
  message: string
  schema: Record<string, unknown>
}

/** What a server needs before it can finish a call. */
export interface InputRequest {
  forms: Form[]
  requestState: string | undefined
}

/** What goes back with the repeated call. */
export interface InputReply {
  inputResponses?: Record<string, { action: 'accept'; content: unknown } | { action: 'cancel' }>
  requestState: string | undefined
}

const formRequest = z.object({
  method: z.literal('elicitation/create'),
  params: z.object({ message: z.string(), requestedSchema: z.record(z.string(), z.unknown()) }),
})

export function readInputRequest({
  inputRequests = {},
  requestState,
}: InputRequiredResult): InputRequest {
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
  return { forms, requestState }
}
