import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { decodeMetadata, MetadataError } from '../../src/metadata/index.ts'
import { ACCEPTED, field, meaningOf, REFUSED, SEED } from './cases.ts'

function faultsOf(context) {
  try {
    decodeMetadata(context)
    return []
  } catch (error) {
    if (error instanceof MetadataError) return error.faults
    throw error
  }
}

const codesOf = (context) => faultsOf(context).map(({ code }) => code)

test.each(ACCEPTED)('accepts %s', (_, context) => {
  expect(JSON.stringify(decodeMetadata(context))).toBe(JSON.stringify(meaningOf(context)))
})

test.each(REFUSED)('refuses with %s: %s', (code, _, context) => {
  expect(codesOf(context)).toEqual([code])
})

test('other entries count towards no limit and go nowhere', () => {
  const others = ['theme', 'MCP__a', 'mcp_a', ' mcp__a', 7].map((description) => ({
    description,
    value: 'not JSON'.repeat(1000),
  }))
  const context = [...others, ...others, ...others, ...others, null, 'mcp__a', field('id', '1')]
  expect(decodeMetadata(context)).toEqual({ id: 1 })
})

test('lists every fault with its field', () => {
  expect(faultsOf([field('a', '{'), field('ok', '1'), field('b c', '1e999')])).toMatchObject([
    { code: 'invalid_json', name: 'a' },
    { code: 'invalid_name', name: 'b c' },
    { code: 'unsafe_number', name: 'b c', message: expect.stringContaining('send a string') },
  ])
})

test('the faults of a huge context stay small', () => {
  const context = Array.from({ length: 10_000 }, () => field('!'.repeat(1000), undefined))
  expect(codesOf(context)[0]).toBe('too_many_fields')
  expect(JSON.stringify(faultsOf(context)).length).toBeLessThan(64 * 1024)
})

test('every number that JSON.stringify writes passes', async () => {
  const finite = fc.double({ noNaN: true, noDefaultInfinity: true })
  await fc.assert(
    fc.property(finite, (number) => codesOf([field('n', JSON.stringify(number))]).length === 0),
    { seed: SEED, numRuns: 2000 },
  )
})

test('an integer passes exactly when its digits would arrive', async () => {
  // Below 1e21, JSON.stringify writes an integer out in full.
  const integers = fc.oneof(fc.bigInt(-(2n ** 55n), 2n ** 55n), fc.bigInt(0n, 10n ** 20n))
  await fc.assert(
    fc.property(integers.map(String), (digits) => {
      const arrives = JSON.stringify(JSON.parse(digits)) === digits
      expect(codesOf([field('n', digits)])).toEqual(arrives ? [] : ['unsafe_number'])
    }),
    { seed: SEED, numRuns: 2000 },
  )
})

test('no message quotes a value, whatever is sent', async () => {
  const text = fc.tuple(fc.json(), fc.string()).map(([json, tail]) => `["S3CRET",${json}${tail}]`)
  const entry = fc.tuple(fc.string({ maxLength: 2 }), fc.oneof(text, fc.anything()))
  await fc.assert(
    fc.property(fc.array(entry), (entries) => {
      const faults = faultsOf(entries.map(([name, value]) => field(name, value)))
      expect(JSON.stringify(faults)).not.toContain('S3CRET')
    }),
    { seed: SEED },
  )
})
