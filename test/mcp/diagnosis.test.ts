import { expect, test } from 'vitest'
import { logLineOf } from '../model/provider.ts'
import { ROUTES, startStack, steps } from '../support/index.ts'

const WRITE = { annotations: {} }
const stack = await startStack({
  servers: {
    crm: {
      tools: { find: {}, export_all: {}, add_note: WRITE, add_user: WRITE, refund: WRITE },
      settings: {
        metadata: { allow: ['ticket'] },
        tools: { deny: ['crm__delete_account'], allow: ['*', 'fnd'] },
        approval: {
          crm__add_user: 'always',
          'add_*': 'never',
          export_all: 'always',
          refnud: 'never',
        },
      },
    },
    billing: { tools: { find: {} }, settings: { metadata: { require: ['account'] } } },
  },
})

test('in a map of approvals the first match wins, and any other write waits', async () => {
  const names = ['find', 'export_all', 'add_note', 'add_user', 'refund']
  stack.model.script = steps(names.map((name) => ({ call: `crm__${name}`, id: name })))
  const { interrupts } = await stack.run()
  expect(interrupts.map(({ toolCallId }) => toolCallId)).toEqual([
    'export_all',
    'add_user',
    'refund',
  ])
})

test('/status lists the entries that match no tool', async () => {
  const { servers } = await (await stack.request('/status')).json()
  expect(servers.crm.unmatched).toEqual({
    allow: ['fnd'],
    deny: ['crm__delete_account'],
    approval: ['refnud'],
  })
  expect(servers.billing).not.toHaveProperty('unmatched')
})

test.each(ROUTES)(
  'through /%s, the log counts the fields sent and names the servers withheld',
  async (route) => {
    stack.model.script = steps({ call: 'crm__find' })
    const runId = crypto.randomUUID()
    const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'
    await stack.run({ route, runId, metadata: { ticket: 1, other: 2 }, headers: { traceparent } })
    const line = await logLineOf(stack, runId)
    expect([line.metadataFields, line.withheld]).toEqual([{ crm: 1 }, ['billing']])
    expect(JSON.stringify(line)).not.toMatch(/ticket|account/)
    expect(stack.model.requests.map(({ headers }) => headers.traceparent)).toEqual([
      traceparent,
      traceparent,
    ])
  },
)
