import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { structureFault } from '../../src/util/json-structure.ts'
import { readText } from '../../src/util/stream.ts'

const MAX_DEPTH = 256
const SEEDED = { seed: 1, numRuns: 300 }

const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{}\n😀会a') })
const values = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    tricky,
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(tricky, tie('value'), { maxKeys: 3 }),
  ),
})).value
const chunkSizes = fc.array(fc.nat(7)).map((sizes) => [...sizes, 1])

function depthOf(value) {
  return typeof value === 'object' ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0
}

function chunksOf(text, sizes) {
  const bytes = Buffer.from(text)
  const chunks = []
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]))
  return chunks
}

const nest = (json, levels) => '['.repeat(levels) + json + ']'.repeat(levels)

test('depth is exact, whatever the strings hold', async () => {
  const check = (value) => {
    const json = JSON.stringify(value)
    const room = MAX_DEPTH - depthOf(value)
    expect(structureFault(nest(json, room))).toBeUndefined()
    expect(structureFault(nest(json, room + 1))).toMatch('nested')
    expect(structureFault(`[${json},${nest('', MAX_DEPTH)}]`)).toMatch('nested')
  }
  await fc.assert(fc.property(values, check), SEEDED)
})

test('text is read whole up to the limit in bytes, and not one past it', async () => {
  const check = async (value, sizes) => {
    const json = JSON.stringify(value)
    const read = (limit) => readText(ReadableStream.from(chunksOf(json, sizes)), limit)
    expect(await read(Buffer.byteLength(json))).toBe(json)
    expect(await read(Buffer.byteLength(json) - 1)).toBeUndefined()
  }
  await fc.assert(fc.property(values, chunkSizes, check), SEEDED)
})

test('too many values are refused, however flat, and commas in text are none', () => {
  const list = (item, count) => `[${Array(count).fill(item)}]`
  expect(structureFault(list('","', 500_000))).toBeUndefined()
  expect(structureFault(list('0', 500_001))).toMatch('values')
  expect(structureFault(list('{}', 250_001))).toMatch('values')
})
