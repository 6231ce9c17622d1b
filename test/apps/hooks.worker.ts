import { createApp, RunRefusal } from '../../src/index.ts'

const app = createApp({
  authenticate: (request) => ({
    id: request.headers.get('x-user') ?? 'ann',
    pinned: { tenant: 7 },
  }),
  beforeRun({ user }) {
    if (user.id === 'suspended') throw new RunRefusal('No.')
  },
  toolResult: ({ result }) => JSON.parse(JSON.stringify(result).replaceAll('4111', '0')),
  onToolCall: ({ call, decision, outcome }) =>
    console.log(`audit ${call.tool} ${decision} ${outcome}`),
})

export default app
export const { Thread, ThreadList, Pauses } = app
