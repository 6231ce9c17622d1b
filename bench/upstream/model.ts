import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { answerTokens, jobIdOf, toolsToCall, type Job, type ModelRequest } from '../job.ts'

function chunk(delta: object, finishReason: string | null = null) {
  const choices = [{ index: 0, delta, finish_reason: finishReason }]
  const fields = {
    id: 'chatcmpl-1',
    object: 'chat.completion.chunk',
    created: 1,
    model: 'scripted',
  }
  return `data: ${JSON.stringify({ ...fields, choices })}\n\n`
}

function toolCalls(job: Job, { tools = [] }: ModelRequest) {
  return toolsToCall(job).map((tool, index) => {
    const name = tools.find((offered) => offered.function.name.endsWith(tool))?.function.name
    const input = JSON.stringify({ query: job.id, limit: 5, status: 'all' })
    const id = `call_${index}_${job.id.slice(0, 8)}`
    return { tool_calls: [{ index, id, type: 'function', function: { name, arguments: input } }] }
  })
}

const until = async (time: number) => {
  const wait = time - performance.now()
  if (wait > 0) await sleep(wait)
}

/** A chat-completions endpoint that plays each job's script. */
export async function serveModel(
  request: IncomingMessage,
  response: ServerResponse,
  findJob: (id: unknown) => Job,
) {
  const arrival = performance.now()
  const body = (await json(request)) as ModelRequest
  const job = findJob(jobIdOf(body))
  const { calls, latencyMs, paceMs } = job.workload
  const callsTools = job.modelRequests.push(body) === 1 && calls > 0
  const deltas = callsTools
    ? toolCalls(job, body)
    : answerTokens(job).map((content) => ({ content }))
  const chunks = deltas.map((delta, n) => chunk(n ? delta : { role: 'assistant', ...delta }))

  response.setHeader('content-type', 'text/event-stream')
  for (const [n, text] of chunks.entries()) {
    await until(arrival + latencyMs + n * paceMs)
    response.write(text)
  }
  response.end(`${chunk({}, callsTools ? 'tool_calls' : 'stop')}data: [DONE]\n\n`)
}
