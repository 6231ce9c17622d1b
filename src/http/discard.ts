import { ignore, within } from '../util/async.ts'

const MAX_DISCARDED = { bytes: 32 * 1024 * 1024, ms: 1000 }

/**
 * Lets an upload finish before it is refused. workerd closes the connection on an unread body,
 * and a client that is still writing then sees a broken pipe in place of the refusal.
 */
export async function discardBody({ headers, body }: Request): Promise<void> {
  const bytes = Number(headers.get('Content-Length') ?? Infinity)
  if (!body || bytes > MAX_DISCARDED.bytes) return
  await within(MAX_DISCARDED.ms, body.pipeTo(new WritableStream()).catch(ignore), ignore)
}
