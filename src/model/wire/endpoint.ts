import type { Endpoint } from '../../config/endpoint.ts'
import { ignore } from '../../util/async.ts'
import { chunkReader, readText } from '../../util/stream.ts'
import { unreachable } from '../errors.ts'
import type { Model, Prompt } from '../model.ts'
import { providerError, type ProviderReply } from '../provider-errors.ts'
import { createSigner } from '../signatures.ts'
import { EventReader } from './event-reader.ts'
import type { WireFormat } from './format.ts'

const MAX_ERROR_BYTES = 65_536
/** A shorter header value, such as `true`, is no credential. */
const MIN_SECRET_CHARS = 8

/** A model behind an HTTP endpoint that speaks one of the built-in formats. */
export function endpointModel(endpoint: Endpoint, format: WireFormat, maxBytes: number): Model {
  const signer = createSigner(endpoint.url + endpoint.name)
  return {
    async stream(prompt, signal, emit) {
      const explain = (reply: ProviderReply) =>
        providerError(reply, prompt.tools.length, (text) => withoutSecrets(text, endpoint))
      const reply = await post(
        endpoint.url,
        headersOf(endpoint, format, prompt),
        format.request(prompt, endpoint, signer),
        signal,
      )
      const { status, headers, body } = reply
      if (!reply.ok || !body || /json|html/i.test(headers.get('Content-Type') ?? '')) {
        const text = (await readText(body, MAX_ERROR_BYTES).catch(ignore)) ?? ''
        throw explain({ status, headers, text })
      }
      const events = new EventReader(format, { emit, signer, maxBytes, explain })
      await pump(body, events)
      events.end()
    },
  }
}

function headersOf(endpoint: Endpoint, format: WireFormat, { traceparent }: Prompt): Headers {
  const headers = new Headers({
    'Content-Type': 'application/json',
    Accept: 'text/event-stream',
    'User-Agent': 'backchannel',
  })
  const given = { traceparent, ...format.headers(endpoint.apiKey), ...endpoint.headers }
  for (const [name, value] of Object.entries(given)) if (value) headers.set(name, value)
  return headers
}

function post(url: string, headers: Headers, body: object, signal: AbortSignal) {
  return fetch(url, {
    method: 'POST',
    headers,
    // With `null`, the operator takes out a default that an endpoint refuses.
    body: JSON.stringify(Object.fromEntries(Object.entries(body).filter(([, v]) => v !== null))),
    signal,
    // A redirect could take the key to another host.
    redirect: 'manual',
  }).catch((cause: unknown) => {
    throw unreachable(cause)
  })
}

async function pump(body: ReadableStream<Uint8Array>, events: EventReader): Promise<void> {
  const reader = chunkReader(body)
  try {
    while (!events.done) {
      // A broken connection shows later, as a missing finish reason.
      const chunk = await reader.read().catch(ignore)
      if (!chunk) return
      events.feed(chunk)
    }
  } finally {
    reader.cancel().catch(ignore)
  }
}

/** Providers and gateways quote a credential that they refuse. */
function withoutSecrets(text: string, { apiKey, headers }: Endpoint): string {
  if (apiKey) text = text.replaceAll(apiKey, '[MODEL_API_KEY]')
  return Object.values(headers)
    .map((value) => value.replace(/^(Bearer|Basic) +/i, ''))
    .filter((value) => value.length >= MIN_SECRET_CHARS)
    .reduce((rest, value) => rest.replaceAll(value, '[MODEL_HEADERS]'), text)
}
