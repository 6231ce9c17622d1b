import { randomUUID } from 'node:crypto'
import { steps, userMessage } from '../support/index.ts'

/** A tool that is not marked read-only. */
export const WRITE = { annotations: {} }

export const resolve = ({ id }, payload) => ({ interruptId: id, status: 'resolved', payload })
export const approve = (interrupt) => resolve(interrupt, { approved: true })
export const refuse = (interrupt) => resolve(interrupt, { approved: false })
export const cancel = ({ id }) => ({ interruptId: id, status: 'cancelled' })

/** A conversation whose client keeps the whole history, and sends `options` with each run. */
export function startChat(stack, options) {
  const threadId = randomUUID()
  const messages = [userMessage('Do it')]
  const request = (changes) => ({ threadId, messages, ...options, ...changes })
  async function run(changes = {}) {
    const finished = await stack.run(request(changes))
    messages.push(...finished.messages)
    return finished
  }
  return { threadId, messages, request, run, refusal: (changes) => stack.refusal(request(changes)) }
}

/** Has the model make these calls, then any later steps, and returns the chat and that run. */
export async function pauseOn(stack, calls, options, laterSteps = []) {
  stack.model.script = steps(calls, ...laterSteps)
  const chat = startChat(stack, options)
  const paused = await chat.run()
  return { ...chat, paused, interrupts: paused.interrupts, interrupt: paused.interrupts[0] }
}

/** Each result's error code, or else its content. */
export const outcomes = ({ results }) =>
  results.map(({ metadata, content }) => metadata?.error ?? content)

/** A tool that asks for a name, and returns the user's answer as JSON. */
export const asksForName = {
  run(_, { inputResponses }) {
    if (inputResponses) return JSON.stringify(inputResponses.who)
    const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } }
    const params = { mode: 'form', message: 'Who?', requestedSchema }
    const inputRequests = { who: { method: 'elicitation/create', params } }
    return { resultType: 'input_required', inputRequests }
  },
}
