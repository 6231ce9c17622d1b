import { randomBytes } from 'node:crypto'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { joinSmall } from '../../src/storage/pieces.ts'
import { threadOf } from '../thread/threads.ts'
import { startBusiness } from './operator.ts'

const stack = await startBusiness()

test('small and large owners, with small and large threads, are each exported whole', async () => {
  const sizesByUser = [[10], [10, 100_000, 10], [600_000, 10], [10], [300_000, 300_000], [10], [10]]
  const stored = await Promise.all(
    sizesByUser.map(async (sizes, index) => {
      const user = `user-${index}`
      const owner = await stack.signIn('north', user)
      const store = async (size) => {
        const value = randomBytes(size).toString('base64')
        const source = { type: 'data', mimeType: 'image/png', value }
        const thread = threadOf(owner)
        await thread.run({ prompt: [{ type: 'image', source }] })
        return [thread.id, { user, value }]
      }
      return Promise.all(sizes.map(store))
    }),
  )
  const lines = await stack.admin.exported({ tenant: 'north' })
  const exported = lines.map(({ id, user, messages }) => [
    id,
    { user, value: messages[0].content[0].source.value },
  ])
  expect(exported).toHaveLength(stored.flat().length)
  expect(Object.fromEntries(exported)).toEqual(Object.fromEntries(stored.flat()))
})

test('joined pieces hold the same text, are few, and only a given piece is large', () => {
  const piece = fc
    .tuple(fc.constantFrom('a', 'b', '😀'), fc.oneof(fc.nat(9), fc.nat(50_000)))
    .map(([unit, count]) => unit.repeat(count))
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (given) => {
      const joined = [...joinSmall(given)]
      expect(joined.join('') === given.join('')).toBe(true)
      expect(joined.length).toBeLessThanOrEqual(1 + given.join('').length / 16_384)
      expect(joined.every((each) => each.length <= 32_768 || given.includes(each))).toBe(true)
    }),
    { seed: 1, numRuns: 100 },
  )
})
