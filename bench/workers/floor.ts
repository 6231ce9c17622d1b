// The least that any Worker could do. Its client sends a finished model request, tools included.
import type { Env } from './env.ts'

interface ToolCall {
  id: string
  function: { name: string; arguments: string }
}

const post = (url: string, body: BodyInit | null) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body,
  })

async function readEvents(response: Response) {
  const lines = (await response.text()).split('\n')
  return lines.filter((line) => line.startsWith('data: {')).map((line) => JSON.parse(line.slice(6)))
}

async function callTool({ id, function: { name, arguments: input } }: ToolCall, env: Env) {
  const { url } = env.MCP_SERVERS[name.split('_')[0]!]!
  const params = { name, arguments: JSON.parse(input) }
  const call = JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params })
  const [{ result }] = await readEvents(await post(url, call))
  return { role: 'tool', tool_call_id: id, content: result.content[0].text }
}

export default {
  async fetch(request, env) {
    if (request.url.endsWith('/open')) return new Response(null, { status: 204 })
    const askModel = (body: BodyInit | null) => post(env.MODEL_URL, body)
    if (request.url.endsWith('/relay')) return askModel(request.body)

    const body = await request.json<{ messages: object[] }>()
    const chunks = await readEvents(await askModel(JSON.stringify(body)))
    const calls: ToolCall[] = chunks.flatMap((chunk) => chunk.choices[0].delta.tool_calls ?? [])
    const results = await Promise.all(calls.map((call) => callTool(call, env)))
    body.messages.push({ role: 'assistant', tool_calls: calls }, ...results)
    return askModel(JSON.stringify(body))
  },
} satisfies ExportedHandler<Env & { MODEL_URL: string }>
