import type { TextOptions } from '@tanstack/ai'
import type { Endpoint } from '../../config/model.ts'
import { ignore } from '../../util/async.ts'
import { readText } from '../../util/stream.ts'
import { PassingError } from '../failures.ts'
import { refusalOf } from './refusals.ts'
import { toRequestBody } from './request.ts'

const MAX_ERROR_BYTES = 65_536

/** Sends the request, and returns its event stream. */
export async function postCompletion(
  endpoint: Endpoint,
  options: TextOptions,
): Promise<ReadableStream<Uint8Array>> {
  const reply = await fetch(endpoint.url, {
    method: 'POST',
    headers: {
      'Content-Type': 'application/json',
      Accept: 'text/event-stream',
      ...(endpoint.apiKey && { Authorization: `Bearer ${endpoint.apiKey}` }),
    },
    body: toRequestBody(options, endpoint),
    signal: options.request?.signal,
    // A redirect could take the key to another host.
    redirect: 'manual',
  }).catch((cause: unknown) => {
    throw new PassingError('model_unavailable', 'The model could not be reached.', cause)
  })

  const { status, headers, body } = reply
  if (reply.ok && body && !/json|html/i.test(headers.get('Content-Type') ?? '')) return body
  const text = (await readText(body, MAX_ERROR_BYTES).catch(ignore)) ?? ''
  throw refusalOf({ status, headers, text }, endpoint, options.tools?.length ?? 0)
}
