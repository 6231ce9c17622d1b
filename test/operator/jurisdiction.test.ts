import { expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { listedIds } from '../thread/threads.ts'
import { startBusiness } from './operator.ts'

test('every Durable Object is made in the JURISDICTION', async () => {
  const stack = await startBusiness({
    entry: new URL('jurisdiction.worker.ts', import.meta.url),
    script: steps({ call: 'crm__save' }),
    vars: { JURISDICTION: ' EU ' },
  })
  const ann = await stack.signIn('north', 'ann')
  for (const route of ROUTES) expect((await ann.run({ route })).ending).toBe('interrupt')
  expect(await stack.admin.usage({ tenant: 'north' })).toMatchObject([{ runs: 2 }])
  expect(await stack.admin.exported({ tenant: 'north' })).toHaveLength(1)
  expect(await stack.admin.erase({ tenant: 'north' })).toBe(204)
  expect(await listedIds(ann)).toEqual([])
})

test.each([
  ['europe', /^JURISDICTION is invalid.*"eu"/],
  ['eu', /^JURISDICTION is not supported here/],
])('%s stores nothing where it cannot be kept to', async (JURISDICTION, detail) => {
  const stack = await startStack({ vars: { JURISDICTION } })
  expect((await stack.refusal({ route: 'threads' })).detail).toMatch(detail)
})
