// Each contestant is driven by its own client library, which builds the history as a page would.
import assert from 'node:assert/strict'
import { HttpAgent } from '@ag-ui/client'
import { DefaultChatTransport, readUIMessageStream, type UIMessage } from 'ai'
import { bundle } from '../bundle.ts'
import type { Catalog } from '../catalogs/index.ts'
import { startWorkerd } from '../workerd.ts'
import { startUpstream, type Script } from './upstream.ts'

/** Sends a user's message, and gives the answer. */
type Ask = (text: string) => Promise<string | undefined>

export interface Contestant {
  entry: string
  newChat(origin: string): Ask
  /** The name under which the model is offered a server's tool. */
  nameOf(server: string, tool: string): string
  searchTool?: string
}

const backchannel = (isStored: boolean): Contestant => ({
  entry: '../src/worker.ts',
  nameOf: (server, tool) => `${server}__${tool}`,
  searchTool: 'find_tools',
  newChat(origin) {
    const threadId = crypto.randomUUID()
    const url = origin + (isStored ? `/threads/${threadId}/runs` : '/agent')
    const agent = new HttpAgent({ url, threadId, headers: { 'x-client-key': threadId } })
    return async (content) => {
      if (isStored) agent.setMessages([])
      agent.addMessage({ id: crypto.randomUUID(), role: 'user', content })
      await agent.runAgent({}, { onRunErrorEvent: ({ event }) => assert.fail(event.message) })
      return agent.messages.at(-1)?.content as string | undefined
    }
  },
})

const aiSdk = (file: string, searchTool?: string): Contestant => ({
  entry: `workers/ai-sdk/${file}`,
  nameOf: (_, tool) => tool,
  searchTool,
  newChat(origin) {
    const transport = new DefaultChatTransport({ api: origin })
    const messages: UIMessage[] = []
    return async (text) => {
      messages.push({ id: crypto.randomUUID(), role: 'user', parts: [{ type: 'text', text }] })
      const stream = await transport.sendMessages({
        trigger: 'submit-message',
        chatId: 'chat',
        messageId: undefined,
        abortSignal: undefined,
        messages,
      })
      const versions = await Array.fromAsync(
        readUIMessageStream({ stream, terminateOnError: true }),
      )
      const answer = versions.at(-1)!
      messages.push(answer)
      return answer.parts.findLast((part) => part.type === 'text')?.text
    }
  },
})

export const CONTESTANTS = {
  backchannel: backchannel(true),
  'on /agent': backchannel(false),
  'ai-sdk': aiSdk('chat-completions.ts'),
  toolSearch: aiSdk('tool-search.ts', 'search'),
}
export type Name = keyof typeof CONTESTANTS

/** Starts a contestant with its default settings, in a workerd and with upstreams of its own. */
export async function start({ entry, newChat }: Contestant, catalog: Catalog, script: Script) {
  const upstream = await startUpstream(catalog, script)
  const workerd = await startWorkerd(await bundle(entry), {
    MODEL: 'scripted',
    MODEL_BASE_URL: upstream.modelUrl,
    MODEL_API_KEY: 'unused',
    MCP_SERVERS: upstream.servers,
    AUTH: 'none',
  })
  return {
    usages: upstream.usages,
    calls: upstream.calls,
    newChat: () => newChat(workerd.url),
    async [Symbol.asyncDispose]() {
      workerd.stop()
      await upstream.close()
    },
  }
}
