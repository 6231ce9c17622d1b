import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { decodeMetadata, encodeMetadata } from '../../src/metadata/index.ts'
import { anyMetadata, field, SEED } from './cases.ts'

const withCode = (code) => expect.objectContaining({ name: 'MetadataError', code })

test('stringifies each mcp__ value, strings too, and leaves out other keys', () => {
  const values = { mcp__id: '123', mcp__count: 123, mcp__none: null, theme: 1n, MCP__x: 1 }
  expect(encodeMetadata(values)).toEqual([
    field('id', '"123"'),
    field('count', '123'),
    field('none', 'null'),
  ])
})

test('inside a value, dates and undefined go as JSON.stringify writes them', () => {
  const shared = { at: new Date(0), gone: undefined }
  const json = '{"at":"1970-01-01T00:00:00.000Z"}'
  expect(encodeMetadata({ mcp__a: [shared, shared] })).toEqual([field('a', `[${json},${json}]`)])
})

test.each([[undefined], [() => 1], [Symbol('s')]])('refuses %s as the value itself', (value) => {
  expect(() => encodeMetadata({ mcp__a: value })).toThrow(withCode('not_serializable'))
})

const cycle = { self: {} }
cycle.self = cycle

test.each(
  Object.entries({
    BigInt: 1n,
    cycle,
    NaN: Number.NaN,
    'boxed NaN': Object(Number.NaN),
    infinity: -Infinity,
    Map: new Map(),
    Set: new Set(),
  }),
)('refuses a %s at any depth', (_, value) => {
  for (const mcp__a of [value, { deep: [{ value }] }]) {
    expect(() => encodeMetadata({ mcp__a })).toThrow(withCode('not_serializable'))
  }
})

test('refuses a BigInt on a page that gave BigInt a toJSON', () => {
  Object.assign(BigInt.prototype, { toJSON: () => 1 })
  onTestFinished(() => void Reflect.deleteProperty(BigInt.prototype, 'toJSON'))
  expect(() => encodeMetadata({ mcp__a: [1n] })).toThrow(withCode('not_serializable'))
})

test('the error names the key and quotes nothing of the value', () => {
  const mcp__account = {
    toJSON() {
      throw new Error('S3CRET')
    },
  }
  expect(() => encodeMetadata({ mcp__account })).toThrow(/^(?!.*S3CRET).*mcp__account/)
})

test('refuses what the service would', () => {
  expect(() => encodeMetadata({ mcp__a: 'é'.repeat(2048) })).toThrow(withCode('value_too_large'))
  expect(() => encodeMetadata({ 'mcp__a b': 1 })).toThrow(withCode('invalid_name'))
})

test('any valid metadata survives encoding and decoding', async () => {
  await fc.assert(
    fc.property(anyMetadata, (metadata) => {
      const prefixed = Object.entries(metadata).map(([name, value]) => [`mcp__${name}`, value])
      const decoded = decodeMetadata(encodeMetadata(Object.fromEntries(prefixed)))
      expect(JSON.stringify(decoded)).toBe(JSON.stringify(metadata))
    }),
    { seed: SEED, numRuns: 200 },
  )
})
