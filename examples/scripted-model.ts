import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ModelRequest } from './api.ts'
import { nextMove } from './script.ts'

const LABEL = '\n\n_Scripted demo model, not an AI._'

/** Answers an OpenAI-compatible chat-completions request by the script. */
export async function scriptedModel(request: IncomingMessage, response: ServerResponse) {
  const { messages = [], tools = [] } = (await json(request)) as ModelRequest
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'))
  const results = turn.filter(({ role }) => role === 'tool').map(({ content }) => textOf(content))
  const names = tools.map((tool) => tool.function.name)
  const move = nextMove(textOf(turn[0]?.content), results, names)
  const send = (delta: object, finish_reason?: string) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`)

  response.setHeader('content-type', 'text/event-stream')
  if (typeof move === 'string') {
    for (const content of (move + LABEL).split(/(?= )/)) {
      if (response.destroyed) return
      send({ content })
      await sleep(12)
    }
    send({}, 'stop')
  } else {
    const call = {
      name: `${move.server ?? 'assessments'}__${move.tool}`,
      arguments: JSON.stringify(move.arguments ?? {}),
    }
    const id = `call_${messages.length}`
    send({ tool_calls: [{ index: 0, id, type: 'function', function: call }] }, 'tool_calls')
  }
  response.end('data: [DONE]\n\n')
}

function textOf(content: unknown): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? '').join(' ') : `${content}`
}
