import { createApp, ToolError } from '../../src/index.ts'

const tell = (hook, { env, ...report }) =>
  console.log(JSON.stringify({ hook, hasEnv: !!env.MODEL, ...report }))
const inputSchema = { type: 'object', properties: { q: { type: 'string' } } }

const app = createApp({
  authenticate: () => ({ id: 'user-1', pinned: { tenant: 7 }, tenant: '7' }),
  tools: {
    whoami: {
      description: 'Says who is asking.',
      inputSchema,
      readOnly: true,
      execute(args, { metadata, user, env }) {
        const seen = { args, metadata: { ...metadata }, user: user.id, hasEnv: !!env.MODEL }
        metadata.tenant = 'changed'
        return seen
      },
    },
    count: {
      description: 'Counts.',
      inputSchema: Object.freeze({
        required: ['q'],
        properties: { code: { pattern: '(?P<python>a)' } },
      }),
      readOnly: true,
      execute: () => ({ rows: 2n ** 62n }),
    },
    pay: { description: 'Pays.', inputSchema, execute: () => void console.log('local tool paid') },
    fail: {
      description: 'Fails.',
      inputSchema,
      readOnly: true,
      execute({ q }, { signal }) {
        if (q === 'kindly') throw new ToolError('Open a ticket first.')
        if (q === 'badly') throw new Error('private words')
        signal.addEventListener('abort', () => console.log('local tool aborted'))
        return new Promise(() => {})
      },
    },
  },
  toolResult({ call, result }) {
    if (call.args.q === 'throw') throw new Error('private words')
    if (call.args.q === 'garbage') return { text: 'no content' }
    if (call.args.q === 'hang') return new Promise(() => {})
    if (call.args.q === 'structured') return { content: `Total ${result.structured.total}` }
    if (call.args.q === 'all') return JSON.parse(JSON.stringify(result).replaceAll('4111', '####'))
    if (call.args.q === 'not JSON') return { content: '', structured: 1n }
    if (call.server === 'crm') return { content: result.content.replaceAll('4111', '####') }
  },
  onToolCall(report) {
    tell('onToolCall', report)
    if (report.call.args.q === 'slow hooks') return new Promise(() => {})
    if (report.call.args.q === 'bad hooks') throw new Error('hook failed')
  },
  onRunEnd: (report) => tell('onRunEnd', report),
  onError: (error) => console.log(`onError ${error.message}`),
})

export default app
export const { Thread, ThreadList, Pauses } = app
