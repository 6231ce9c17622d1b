import type { InputRequiredResult } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { CallError } from '../../util/errors.ts'
import { isSafeAddress } from '../../util/urls.ts'
import type { Form } from '../source.ts'

/** Forms are stored with their pause, and are in every copy of the run's last event. */
const MAX_FORM_CHARS = 64_000

const message = z.string()
const elicitation = z.object({
  method: z.literal('elicitation/create'),
  params: z.union([
    z.object({ mode: z.literal('url'), message, url: z.string() }),
    z.object({ message, requestedSchema: z.record(z.string(), z.unknown()) }),
  ]),
})

/** The questions that a server has for the user. Throws a `CallError` if they cannot be asked. */
export function readForms({ inputRequests = {} }: InputRequiredResult, serverUrl: string): Form[] {
  const forms = Object.entries(inputRequests).map(([key, request]): Form => {
    const params = elicitation.safeParse(request).data?.params
    if (!params) throw unsupported('input other than a form or a visit to a page')
    const { message } = params
    if ('requestedSchema' in params) return { key, message, schema: params.requestedSchema }
    if (!isSafeAddress(params.url, serverUrl)) throw unsupported('a page that is not HTTPS')
    return { key, message, schema: {}, url: new URL(params.url).href }
  })
  const json = JSON.stringify(forms)
  if (json.length > MAX_FORM_CHARS) {
    throw new CallError('result_too_large', "The tool's form is too large.")
  }
  // A bound such as 2^63 was read as raw JSON, which cannot cross to a Durable Object.
  return JSON.parse(json)
}

function unsupported(what: string): CallError {
  return new CallError('server_error', `The tool asked for ${what}, which is not supported.`)
}
