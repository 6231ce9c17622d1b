import { createApp, RunRefusal } from '../../src/index.ts'
import { withClock } from '../http/clock.ts'

/** Logs a hook's call, for a test to read. */
const log =
  (hook: string) =>
  ({ env: _env, user, ...report }) =>
    console.log(JSON.stringify({ hook, user: user?.id, ...report }))

const app = createApp<{ SLOW?: Fetcher }>({
  async beforeRun({ messages, metadata, env, ...rest }) {
    log('beforeRun')({ ...rest, env, count: messages.length, metadata })
    metadata.tenant = 'changed by the hook'
    const said = JSON.stringify(messages)
    if (said.includes('forbidden')) throw new RunRefusal('Not here, please.')
    if (said.includes('crash')) throw new Error('private words')
    if (said.includes('nonsense')) return 'nonsense' as never
    if (said.includes('no text')) return [{ ...messages[0], content: [{ type: 'text' }] }] as never
    if (said.includes('drop me')) return []
    if (said.includes('slowly')) await env.SLOW.fetch('http://slow/')
    return JSON.parse(said.replaceAll('4111-1111', '[card]').replaceAll('stamp me', 'stamp me!'))
  },
  onToolCall: log('onToolCall'),
  onRunEnd: log('onRunEnd'),
  onFeedback(report) {
    log('onFeedback')(report)
    throw new Error('This must fail nothing.')
  },
})

export const { Thread, ThreadList, Pauses } = app

export default withClock(app)
