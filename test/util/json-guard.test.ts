import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { createJsonGuard, readJsonText } from '../../src/util/json-guard.ts'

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

function brokenLimit(text, sizes = [65_536]) {
  try {
    chunksOf(text, sizes).forEach(createJsonGuard(Infinity))
    return undefined
  } catch (error) {
    return error.limit
  }
}

const nest = (json, levels) => '['.repeat(levels) + json + ']'.repeat(levels)

test('depth is exact at any chunking, whatever the strings hold', async () => {
  const check = (value, sizes) => {
    const json = JSON.stringify(value)
    const room = MAX_DEPTH - depthOf(value)
    expect(brokenLimit(nest(json, room), sizes)).toBeUndefined()
    expect(brokenLimit(nest(json, room + 1), sizes)).toBe('structure')
    expect(brokenLimit(`[${json},${nest('', MAX_DEPTH)}]`, sizes)).toBe('structure')
  }
  await fc.assert(fc.property(values, chunkSizes, check), { ...SEEDED, numRuns: 100 })
})

test('no line before it hides deep JSON in an event stream', async () => {
  const check = (comment, sizes) =>
    brokenLimit(`: ${comment}\ndata: ${nest('', MAX_DEPTH + 1)}`, sizes) === 'structure'
  await fc.assert(fc.property(tricky, chunkSizes, check), SEEDED)
})

test('text is read whole up to the limit in bytes, and not one past it', async () => {
  const check = async (value, sizes) => {
    const json = JSON.stringify(value)
    const read = (limit) => readJsonText(ReadableStream.from(chunksOf(json, sizes)), limit)
    expect(await read(Buffer.byteLength(json))).toBe(json)
    await expect(read(Buffer.byteLength(json) - 1)).rejects.toMatchObject({ limit: 'size' })
  }
  await fc.assert(fc.property(values, chunkSizes, check), SEEDED)
})

test('too many values are refused, however flat, and commas in text are none', () => {
  const list = (item, count) => `[${Array(count).fill(item)}]`
  expect(brokenLimit(list('","', 500_000))).toBeUndefined()
  expect(brokenLimit(list('0', 500_001))).toBe('structure')
  expect(brokenLimit(list('{}', 250_001))).toBe('structure')
})
