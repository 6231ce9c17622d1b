import * as z from 'zod'
import { invalidSetting } from '../config/parse.ts'
import type { Message } from '../protocol/events.ts'
import { Refusal } from '../util/errors.ts'
import { Hooks } from './hooks.ts'
import type { RunHost } from './host.ts'
import type { CallerRequest, RunRequest } from './request.ts'
import { nothingToRun } from './resume.ts'

/**
 * Throw it from `beforeRun` to refuse a run with 403 `run_refused`. The user reads its message.
 *
 * @example
 * ```ts
 * createApp({
 *   beforeRun({ user }) {
 *     if (user?.claims?.plan !== 'pro') throw new RunRefusal('The assistant is part of the Pro plan.')
 *   },
 * })
 * ```
 */
export class RunRefusal extends Error {
  override readonly name = 'RunRefusal'
}

const part = z.union([
  z.looseObject({ type: z.literal('text'), text: z.string() }),
  z.looseObject({ source: z.looseObject({ value: z.string() }) }),
])
const content = z.union([z.string(), z.array(part)])
const returnedMessages = z.array(
  z.union([
    z.looseObject({ id: z.string(), role: z.enum(['user', 'tool']), content }),
    z.looseObject({ id: z.string(), role: z.enum(['assistant', 'reasoning']) }),
  ]),
)

/** Passes messages through the operator's `beforeRun`. Whatever it throws refuses the run. */
export async function applyBeforeRun(
  host: Pick<RunHost, 'config' | 'waitUntil'>,
  request: CallerRequest & Pick<RunRequest, 'resume'>,
  messages: Message[],
): Promise<Message[]> {
  const { beforeRun } = host.config.options
  if (!beforeRun) return messages
  const hadMessages = messages.length > 0
  let returned
  try {
    // A copy, so that the hook cannot change a pin.
    const metadata = structuredClone(request.metadata)
    returned = await beforeRun({ ...new Hooks(host, request).context(), messages, metadata })
  } catch (error) {
    throw error instanceof RunRefusal ? new Refusal(403, 'run_refused', error.message) : error
  }
  const screened = returned ?? messages
  if (!returnedMessages.safeParse(screened).success)
    throw invalidSetting(
      'beforeRun',
      'must return nothing, or a list of whole messages with ids. For instructions use systemPrompt, not a system message',
    )
  // In a thread, a request with no messages would be taken for a retry.
  if (hadMessages && screened.length === 0 && request.resume.length === 0) throw nothingToRun()
  return screened
}
