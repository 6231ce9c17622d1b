import type { ImagePart, UserMessage } from '@ag-ui/core'
import type { ContextEntry } from '../../metadata/index.ts'
import { createAnswerSheet } from './answers.ts'
import { ChatError, toChatError } from './errors.ts'
import { randomId } from './ids.ts'
import { createRunner, type RunnerHost, type Submission } from './runner.ts'
import { isBusy } from './state.ts'
import type { ChatState, Draft } from './types.ts'

/** Refusals which show that the thread has moved on without this page. */
const OUT_OF_DATE = ['thread_busy', 'nothing_to_run', 'unknown_interrupt']

export type Chat = ReturnType<typeof createChat>

/** What a user can do in one chat. */
export function createChat(state: ChatState, host: RunnerHost & { metadata(): ContextEntry[] }) {
  const runner = createRunner(state, host)
  const noteAnswer = createAnswerSheet(state)
  /** What each turn started with, by the id of its user message. */
  const turnMetadata = new Map<string | undefined, ContextEntry[]>()
  let unsent: (Draft & { id: string }) | undefined

  const lastQuestion = () => state.messages.findLast((message) => message.role === 'user')

  function readMetadata(): ContextEntry[] {
    try {
      return host.metadata()
    } catch (thrown) {
      state.error = toChatError(thrown)
      throw thrown
    }
  }

  /** Resolves to the error if the service refused this very submission. */
  async function submit(submission: Submission) {
    const error = await runner.submit(submission)
    if (!error || runner.trouble.refused !== submission) return undefined
    if (error.code === 'unknown_interrupt' || error.code === 'interrupt_expired') {
      Object.assign(state, { interrupts: [], status: 'idle' })
      runner.trouble.refused = undefined
    }
    if (host.persist && OUT_OF_DATE.includes(error.code)) void runner.follow()
    return (state.error = error)
  }

  /** Resolves to false if the chat was closed before the service had the message. */
  async function send(text: string, images: ImagePart[] = []): Promise<boolean> {
    if (!text.trim() && images.length === 0) return true
    if (state.status !== 'loading' && isBusy(state.status)) throw new ChatError('thread_busy')
    // The same ids let the service see that a message whose reply was lost is not a new one.
    const id = unsent && isSameDraft(unsent, { text, images }) ? unsent.id : randomId()
    unsent = { text, images, id }
    const context = readMetadata()
    if (state.status === 'loading') await runner.ended()
    if (runner.isClosed()) return false
    if (isBusy(state.status)) throw new ChatError('thread_busy')

    const { draft } = state
    if (draft.text === text) Object.assign(draft, { text: '', images: [] })
    const parts = [...(text ? [{ type: 'text' as const, text }] : []), ...images]
    const message: UserMessage = { id, role: 'user', content: images.length > 0 ? parts : text }
    turnMetadata.set(id, context)
    unsent = undefined
    const submission = { runId: id, context, added: [message] }
    const refusal = await submit(submission)
    if (!refusal) return runner.trouble.refused !== submission
    unsent = { text, images, id }
    if (!draft.text && draft.images.length === 0) Object.assign(draft, { text, images })
    throw refusal
  }

  async function respond(interruptId: string, payload?: unknown) {
    if (state.status !== 'paused' || !state.interrupts.some(({ id }) => id === interruptId)) return
    // A turn from before a reload, or from another tab, can only go on with the current metadata.
    const context = turnMetadata.get(lastQuestion()?.id) ?? readMetadata()
    const resume = noteAnswer(interruptId, payload)
    unsent = undefined
    if (resume) await submit({ runId: randomId(), context, added: [], resume })
  }

  async function retry() {
    if (isBusy(state.status)) return
    const { refused, behind } = runner.trouble
    if (unsent && state.error) return void (await send(unsent.text, unsent.images))
    if (refused && !refused.kept && state.error) return void (await submit(refused))
    if (behind && state.error) return runner.follow()
    const question = lastQuestion()
    if (!question) return
    const context = readMetadata()
    turnMetadata.set(question.id, context)
    const kept = state.messages.slice(0, state.messages.indexOf(question))
    await submit({ runId: randomId(), context, kept, added: [question] })
  }

  return { ...runner, persist: host.persist, state, send, respond, retry }
}

function isSameDraft(one: Draft, other: Draft): boolean {
  return one.text === other.text && JSON.stringify(one.images) === JSON.stringify(other.images)
}
