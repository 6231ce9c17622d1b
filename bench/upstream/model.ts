import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { answerTokens, jobIdOf, toolsToCall, type Job, type ModelRequest } from '../job.ts'
import type { Api } from '../workload.ts'
import { chatCompletion, FORMATS } from './formats.ts'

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

/** A model endpoint that plays each job's script. */
export async function serveModel(
  api: Api,
  request: IncomingMessage,
  response: ServerResponse,
  findJob: (id: unknown) => Job,
) {
  const arrival = performance.now()
  const body = FORMATS[api].read((await json(request)) as Record<string, unknown>)
  const job = findJob(jobIdOf(body))
  const { calls, latencyMs, paceMs } = job.workload
  const callsTools = job.modelRequests.push(body) === 1 && calls > 0
  const { before, tokens, after } = callsTools
    ? chatCompletion(toolCalls(job, body), 'tool_calls')
    : FORMATS[api].answer(answerTokens(job))

  response.setHeader('content-type', 'text/event-stream')
  for (const [n, text] of tokens.entries()) {
    await until(arrival + latencyMs + n * paceMs)
    job.sentAt[n] = performance.now()
    response.write(n ? text : before + text)
  }
  response.end(after)
}
