import { createHash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalJson, digestJson, isRecord } from '../../src/util/json.ts'

const SEEDED = { seed: 1, numRuns: 300 }
const values = fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value)))

test('canonical JSON reads back as the value, so unequal values never share it', async () => {
  const check = (value) => isDeepStrictEqual(JSON.parse(canonicalJson(value)), value)
  const examples = [[JSON.parse('{"__proto__":1,"toJSON":2,"\\ud800":3}')]]
  await fc.assert(fc.property(values, check), { ...SEEDED, examples })
})

test('the order of keys makes no difference, at any depth', async () => {
  const reverse = (_, value) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).reverse()) : value
  const check = (value) =>
    canonicalJson(JSON.parse(JSON.stringify(value), reverse)) === canonicalJson(value)
  await fc.assert(fc.property(values, check), SEEDED)
})

test('a digest is the SHA-256 of that text, as stored owners depend on', async () => {
  const expected = createHash('sha256').update('[null,{"10":1,"9":2,"a":"é"}]').digest('hex')
  expect(await digestJson([null, { a: 'é', 9: 2, 10: 1 }])).toBe(expected)
})
