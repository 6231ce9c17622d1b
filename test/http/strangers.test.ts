import { expect, test } from 'vitest'
import { startStack, steps, userMessage } from '../support/index.ts'
import { approve } from '../thread/threads.ts'

const stack = await startStack({ servers: { crm: { tools: { save: { annotations: {} } } } } })

test('of two callers with no key, one thread id and one call id, each cancels only their own pause', async () => {
  const run = (options) =>
    stack.run({ threadId: 't1', headers: { 'x-client-key': undefined }, ...options })
  stack.model.script = steps({ call: 'crm__save', id: 'call_0' })
  const asked = userMessage('Save it')
  const [mine, theirs] = [await run({ messages: [asked] }), await run({ messages: [asked] })]

  stack.model.script = () => 'Fine.'
  const moved = await run({ messages: [asked, ...theirs.messages, userMessage('Never mind')] })
  expect(moved.results).toMatchObject([{ metadata: { error: 'not_run' } }])
  const late = {
    threadId: 't1',
    headers: { 'x-client-key': undefined },
    resume: approve(theirs.interrupts[0]),
  }
  expect((await stack.refusal(late)).code).toBe('unknown_interrupt')

  await run({ messages: [asked, ...mine.messages], resume: approve(mine.interrupts[0]) })
  expect(stack.servers.crm.calls).toHaveLength(1)
})
