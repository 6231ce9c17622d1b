import type { UserMessage } from '@ag-ui/core'
import type { ContextEntry } from '../metadata/index.ts'
import { createAnswerSheet } from './answers.ts'
import { isBlank, isSameDraft, returnTo, takeFrom } from './draft.ts'
import { ChatError, toChatError } from './errors.ts'
import { randomId } from './ids.ts'
import { createRunner, type RunnerHost, type Submission } from './runner.ts'
import { isAnswering, isBusy } from './state.ts'
import type { ChatState, Draft } from './types.ts'

/** Refusals which show that the thread has moved on without this page. */
const OUT_OF_DATE = ['thread_busy', 'nothing_to_run', 'unknown_interrupt']
const PAUSE_GONE = ['unknown_interrupt', 'interrupt_expired']

export type Chat = ReturnType<typeof createChat>

/** What a user can do in one chat. */
export function createChat(state: ChatState, host: RunnerHost & { metadata(): ContextEntry[] }) {
  const runner = createRunner(state, host)
  const noteAnswer = createAnswerSheet(state)
  /** What each turn started with, by the id of its user message. */
  const turnMetadata = new Map<string | undefined, ContextEntry[]>()
  /** The latest action that the service did not take. It is repeated while its error shows. */
  let failed: { error: ChatError; repeat(): unknown; message?: Draft & { id: string } } | undefined

  const lastQuestion = () => state.messages.findLast((message) => message.role === 'user')

  function readMetadata(): ContextEntry[] {
    try {
      return host.metadata()
    } catch (thrown) {
      state.error = toChatError(thrown)
      throw thrown
    }
  }

  /** A turn from before a reload, or from another tab, can only go on with the current metadata. */
  const metadataOfTurn = () => turnMetadata.get(lastQuestion()?.id) ?? readMetadata()

  /** Resolves to whether the service took it. */
  async function submit(submission: Submission): Promise<boolean> {
    failed = undefined
    const { error, refused } = await runner.submit(submission)
    if (error && refused) {
      if (PAUSE_GONE.includes(error.code)) Object.assign(state, { interrupts: [], status: 'idle' })
      else failed = { error, repeat: refused.kept ? answerAgain : () => submit(refused) }
      if (host.persist && OUT_OF_DATE.includes(error.code)) void runner.follow()
      state.error = error
    }
    return refused !== submission
  }

  /** Resolves to false if the chat was closed before the service had the message. */
  async function send(message: Draft): Promise<boolean> {
    if (isBlank(message)) return true
    if (isAnswering(state.status)) throw new ChatError('thread_busy')
    // The same ids let the service see that a message whose reply was lost is not a new one.
    const lost = failed?.message
    const isRepeat =
      lost && isSameDraft(lost, message) && !state.messages.some(({ id }) => id === lost.id)
    const id = isRepeat ? lost.id : randomId()
    try {
      const context = readMetadata()
      if (state.status === 'loading') await runner.ended()
      if (runner.isClosed()) return false
      if (isBusy(state.status)) throw new ChatError('thread_busy')
      takeFrom(state.draft, message)
      turnMetadata.set(id, context)
      if (await submit({ runId: id, context, added: [toUserMessage(id, message)] })) return true
      if (runner.isClosed()) return false
      throw state.error
    } catch (thrown) {
      returnTo(state.draft, message)
      if (state.error)
        failed = { error: state.error, repeat: sendDraft, message: { ...message, id } }
      throw thrown
    }
  }

  /** The user may have edited or deleted the message since it came back. */
  function sendDraft() {
    state.error = undefined
    return send({ ...state.draft })
  }

  async function respond(interruptId: string, payload?: unknown) {
    if (state.status !== 'paused' || !state.interrupts.some(({ id }) => id === interruptId)) return
    const context = metadataOfTurn()
    const resume = noteAnswer(interruptId, payload)
    if (resume) await submit({ runId: randomId(), context, added: [], resume })
  }

  /** A turn that broke off goes on from its last tool result, or a write would be asked for twice. */
  async function answerAgain() {
    const { messages } = state
    const brokeOff = runner.brokeOff()
    const from = messages.findLast(({ role }) => role === 'user' || (brokeOff && role === 'tool'))
    if (!from) return
    if (from.role === 'user') turnMetadata.set(from.id, readMetadata())
    const kept = messages.slice(0, messages.indexOf(from))
    await submit({ runId: randomId(), context: metadataOfTurn(), kept, added: [from] })
  }

  async function retry() {
    if (isBusy(state.status)) return
    if (failed && failed.error === state.error) await failed.repeat()
    else await ((state.error && runner.catchUp()) || answerAgain())
  }

  const { follow, catchUp, stop, close } = runner
  return { persist: host.persist, state, send, respond, retry, follow, catchUp, stop, close }
}

function toUserMessage(id: string, { text, images }: Draft): UserMessage {
  const parts = [...(text ? [{ type: 'text' as const, text }] : []), ...images]
  return { id, role: 'user', content: images.length > 0 ? parts : text }
}
