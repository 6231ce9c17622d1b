// What the `useAgent` and `useAgentChat` hooks of Cloudflare Agents send, without React.
import assert from 'node:assert/strict'
import { on, once } from 'node:events'
import { uiMessages, type Job } from '../job.ts'
import { timeAnswer, TIMEOUT_MS, type Client } from './client.ts'

interface Frame {
  id?: string
  type: string
  /** One chunk of the AI SDK's UI message stream, as JSON. */
  body?: string
  done?: boolean
  error?: boolean
}

export function agentSocketClient(origin: string): Client {
  let socket: WebSocket | undefined
  let opened: Promise<void> | undefined

  const chatUrl = (job: Job) => `${origin}/agents/chat/${job.threadId}`
  const send = (frame: object) => socket!.send(JSON.stringify(frame))

  async function storedMessages(job: Job): Promise<object[]> {
    const response = await fetch(`${chatUrl(job)}/get-messages`)
    assert(response.ok, `get-messages answered ${response.status}`)
    return response.json()
  }

  async function connect(job: Job) {
    socket = new WebSocket(chatUrl(job))
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    await Promise.all([once(socket, 'open', { signal }), storedMessages(job)])
    send({ type: 'cf_agent_stream_resume_request', probeId: job.id })
  }

  async function readAnswer(job: Job, body: string) {
    const timer = timeAnswer(job)
    await opened
    const frames = on(socket!, 'message', { signal: AbortSignal.timeout(TIMEOUT_MS) })
    send({ type: 'cf_agent_use_chat_request', id: job.id, init: { method: 'POST', body } })
    let last: { type?: string; delta?: string } = {}
    for await (const [{ data }] of frames) {
      const frame: Frame = JSON.parse(data)
      if (frame.type !== 'cf_agent_use_chat_response' || frame.id !== job.id) continue
      assert(!frame.error, `The run failed: ${frame.body}`)
      if (frame.body) last = JSON.parse(frame.body)
      if (frame.body && last.type === 'text-delta') timer.add(last.delta)
      if (frame.done) break
    }
    assert.equal(last.type, 'finish')
    return timer.end()
  }

  return {
    async prepare(job) {
      // The hook sends the whole chat. It has that already, so fetching it here is not timed.
      const earlier = socket ? await storedMessages(job) : []
      const messages = [...earlier, ...uiMessages(job)]
      const body = JSON.stringify({ messages, trigger: 'submit-message' })
      return () => readAnswer(job, body)
    },
    open: (job) => (opened = connect(job)),
    close: () => socket?.close(),
  }
}
