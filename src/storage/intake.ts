// Works out what a request asks of a thread. Nothing here changes the thread.
import type { ContentPart, UserMessage } from '@ag-ui/core'
import { partsOf } from '../protocol/attachments.ts'
import type { Message } from '../protocol/events.ts'
import { closePause } from '../protocol/open-calls.ts'
import { countReplacedByEdit, countReplacedByRetry } from '../protocol/retry.ts'
import { toResultMessage } from '../protocol/transcript.ts'
import type { RunRequest } from '../run/request.ts'
import { Refusal } from '../util/errors.ts'
import type { RunCommand } from './commands.ts'
import { endIdOf } from './event-log.ts'
import { mediaPath } from './media-replies.ts'
import { inlineData, storedSource, withSource, type MediaTable } from './media-table.ts'
import { openInterrupts, pendingCallIds, type RunState } from './run-state.ts'
import type { Intake, ThreadStore } from './store.ts'

/** Throws a `Refusal` for a retry or an edit that would remove a write, or what its client has not seen. */
export function readIntake(
  { request, lastEventId }: RunCommand,
  store: ThreadStore,
  previous?: RunState,
): Intake {
  const closing = closePause(openInterrupts(previous))
  function* newestFirst() {
    yield* closing.map(toResultMessage).reverse()
    yield* store.messages.newestFirst()
  }
  const added = newMessages(request, store, previous)
  const edited = editedMessage(request, store)
  const accept = (message: Message) => resolveRefs(message, request.threadId, store.media)
  const retryFromSeq = edited || added.length > 0 ? undefined : retryPoint(request, store)
  const isBehind = lastEventId && lastEventId !== endIdOf(previous?.key)
  if (isBehind && (edited || (retryFromSeq && request.resume.length === 0))) {
    const message = 'The thread has changed since this client last read it. Load it again.'
    throw new Refusal(409, 'thread_changed', message)
  }

  if (edited) {
    const replacedCount = countReplacedByEdit(newestFirst(), edited.id)
    if (replacedCount === undefined) {
      const message = 'A tool call that changes data was sent since this message. Send a new one.'
      throw new Refusal(409, 'has_effects', message)
    }
    const asked = [...added.filter(({ role }) => role === 'user'), edited]
    return { added: asked.map(accept), closing, replacedCount, editedId: edited.id }
  }
  const replacedCount = retryFromSeq
    ? countReplacedByRetry(newestFirst(), request.messages.at(-1)?.id)
    : 0
  return { added: added.map(accept), closing, replacedCount, retryFromSeq }
}

/** Whether a request has no new or edited message. Under a used `runId`, it can then join that run. */
export function bringsNothing(request: RunRequest, store: ThreadStore, latest?: RunState): boolean {
  const edited = editedMessage(request, store)
  // A failed edit was undone, so its own request looks like an edit again.
  const isFailedEdit =
    latest?.restored && latest.runId === request.runId && latest.replaced?.editedId === edited?.id
  return edited ? Boolean(isFailedEdit) : newMessages(request, store, latest).length === 0
}

/** A client can add user messages, and one result for each pending page tool. */
export function newMessages(request: RunRequest, { messages }: ThreadStore, previous?: RunState) {
  const pending = new Set(pendingCallIds(previous))
  const seen = new Set<string>()
  const isNew = ({ id }: Message) => !seen.has(id) && !messages.find(id) && seen.add(id)
  return request.messages.filter((message) =>
    message.role === 'tool'
      ? pending.has(message.toolCallId) && isNew(message) && pending.delete(message.toolCallId)
      : message.role === 'user' && isNew(message),
  )
}

/** The request's last message, if it has a stored user message's id and other content. */
function editedMessage(request: RunRequest, store: ThreadStore): UserMessage | undefined {
  const last = request.messages.at(-1)
  const answersPause = request.resume.some(({ status }) => status === 'resolved')
  const found = last?.role === 'user' && !answersPause && store.messages.find(last.id)
  if (!found || found.role !== 'user') return undefined
  const before = partsOf(store.messages.get(found.seq) as UserMessage)
  const after = partsOf(last)
  const isSame =
    before.length === after.length &&
    before.every((part, index) => isSamePart(part, after[index]!, request.threadId, store.media))
  return isSame ? undefined : last
}

/** A retry has no messages, or ends in the last user message or in a tool result after it. */
function retryPoint({ messages, resume }: RunRequest, store: ThreadStore): number | undefined {
  const askedSeq = store.messages.lastSeqOf('user')
  const last = messages.at(-1)
  if (!last) return resume.length === 0 ? askedSeq : undefined
  const found = store.messages.find(last.id)
  if (!askedSeq || found?.role !== last.role) return undefined
  return found.seq === askedSeq || (last.role === 'tool' && found.seq > askedSeq)
    ? found.seq
    : undefined
}

function isSamePart(stored: ContentPart, sent: ContentPart, threadId: string, media: MediaTable) {
  const source = storedSource(stored)
  if (!source || stored.type !== sent.type) return JSON.stringify(stored) === JSON.stringify(sent)
  const inline = inlineData(sent)
  return inline
    ? media.holds(source.id, inline.mimeType, inline.value)
    : referredId(sent, threadId) === source.id
}

/** A client that read with `?media=refs` sends references back, which no model could open. */
function resolveRefs(message: Message, threadId: string, media: MediaTable): Message {
  if (!Array.isArray(message.content)) return message
  const content = message.content.map((part) => {
    const id = referredId(part, threadId)
    if (id === undefined) return part
    const source = media.find(id)
    if (source) return withSource(part, source)
    throw new Refusal(422, 'invalid_body', 'A message refers to media that this thread lacks.')
  })
  return { ...message, content } as Message
}

function referredId(part: ContentPart, threadId: string): string | undefined {
  const path = mediaPath(threadId)
  const isRef =
    part.type !== 'text' && part.source.type === 'url' && part.source.value.startsWith(path)
  return isRef ? part.source.value.slice(path.length) : undefined
}
