import assert from 'node:assert/strict'
import { allTools, serverNames, toolsOf, withoutPrefix } from './upstream/catalog.ts'
import { times, type Workload } from './workload.ts'

export interface Message {
  id: string
  role: 'user' | 'assistant'
  content: string
}

export interface ModelRequest {
  messages: { role: string; content?: unknown }[]
  tools?: { function: { name: string } }[]
}

/** One run: its script, and what the upstreams saw of it. */
export interface Job {
  id: string
  threadId: string
  workload: Workload
  messages: Message[]
  modelRequests: ModelRequest[]
  /** When the model sent each token of its answer. */
  sentAt: number[]
  calls: { name: string; meta?: Record<string, unknown> }[]
}

const MESSAGE_CHARS = 200
const prose = (start: string, length: number) =>
  start.padEnd(length, ' The quick brown fox jumps over the lazy dog.')

export function createJob(workload: Workload, threadId: string = crypto.randomUUID()): Job {
  const id = crypto.randomUUID()
  // A thread takes only user messages from its client.
  const alternate = workload.storedMessages === undefined
  const history = times<Message>(workload.messages - 1, (n) => ({
    id: `${id}-${n}`,
    role: alternate && n % 2 ? 'assistant' : 'user',
    content: prose(`Message ${n}.`, MESSAGE_CHARS),
  }))
  const question: Message = { id: `${id}-question`, role: 'user', content: `Do job ${id}.` }
  return {
    id,
    threadId,
    workload,
    messages: [...history, question],
    modelRequests: [],
    sentAt: [],
    calls: [],
  }
}

/** A job's messages in the AI SDK's shape. */
export const uiMessages = ({ messages }: Job) =>
  messages.map(({ id, role, content }) => ({ id, role, parts: [{ type: 'text', text: content }] }))

export function jobIdOf({ messages }: ModelRequest) {
  const question = messages.findLast(({ role }) => role === 'user')
  return /Do job ([\w-]+)/.exec(JSON.stringify(question))?.[1]
}

export const answerTokens = ({ workload }: Job) => times(workload.tokens, (n) => `w${n} `)

export const toolsToCall = ({ workload }: Job) =>
  serverNames(workload)
    .slice(0, workload.calls)
    .map((server) => toolsOf(server, workload)[0]!.name)

export const toolResult = ({ id, workload }: Job, tool: string) =>
  prose(`Result of ${tool} for ${id}.`, workload.resultChars)

/** Throws unless the contestant did all of the job, and nothing twice. */
export function checkJob(job: Job, answer: string) {
  const { workload, modelRequests, calls } = job
  assert(answer === answerTokens(job).join(''), `Wrong answer: "${answer.slice(0, 80)}"`)
  assert.deepEqual(calls.map(({ name }) => name).sort(), toolsToCall(job).sort(), 'Wrong calls')
  assert.equal(modelRequests.length, workload.calls ? 2 : 1, 'Wrong number of model requests')

  for (const { messages, tools = [] } of modelRequests) {
    const offered = new Set(tools.map((tool) => withoutPrefix(tool.function.name)))
    assert(
      allTools(workload).every(({ name }) => offered.has(name)),
      'A tool was not offered',
    )
    const history = messages.filter(({ role }) => role === 'user' || role === 'assistant')
    const expected = workload.messages + (workload.storedMessages ?? 0) + 2 * workload.earlierTurns
    assert(history.length >= expected, `The model got ${history.length} of ${expected} messages`)
  }

  const results = JSON.stringify(modelRequests.at(-1)!.messages.filter((m) => m.role === 'tool'))
  for (const tool of toolsToCall(job)) {
    assert(results.includes(toolResult(job, tool)), `The model did not get all of ${tool}'s result`)
  }
}
