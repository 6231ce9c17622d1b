import * as fc from 'fast-check'
import { test } from 'vitest'
import { legalToolName, split, TOOL_NAME } from '../../src/util/text.ts'

const SEEDED = { seed: 1, numRuns: 500 }

test('pieces join to the text, fit, and encode to the same bytes', async () => {
  const texts = fc.string({ unit: fc.constantFrom('a', '会', '😀', '\uD83D', '\uDE00', '\0') })
  const check = (text, length) => {
    const pieces = split(text, length)
    return (
      pieces.join('') === text &&
      pieces.every((piece) => piece.length > 0 && piece.length <= length) &&
      Buffer.concat(pieces.map((piece) => Buffer.from(piece))).equals(Buffer.from(text))
    )
  }
  await fc.assert(fc.property(texts, fc.integer({ min: 2, max: 6 }), check), SEEDED)
})

test('any name becomes a legal one, which then stays as it is', async () => {
  const check = (name) => {
    const legal = legalToolName(name)
    return TOOL_NAME.test(legal) && legalToolName(legal) === legal
  }
  const names = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ minLength: 60, maxLength: 70 }))
  await fc.assert(fc.property(names, check), SEEDED)
})
