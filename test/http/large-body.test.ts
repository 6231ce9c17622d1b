import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, userMessage } from '../support/index.ts'

// Characters of one to four bytes, so that some fall across the ends of chunks.
const QUESTION = Array.from({ length: 10_000 }, (_, index) => `${index}é€😀`).join('')
const PADDING = { description: 'unused', value: ' '.repeat(600_000) }

describe.each([
  ['as it came', undefined],
  ["from the operator's own stream", new URL('large-body.worker.ts', import.meta.url)],
])('a body that is read in chunks, %s', async (_, entry) => {
  const stack = await startStack({ entry })

  test.each(ROUTES)('reaches the model unchanged through /%s', async (route) => {
    const run = await stack.run({ route, context: [PADDING], messages: [userMessage(QUESTION)] })
    expect(run.ending).toBe('success')
    expect(stack.model.requests.at(-1).prompt).toBe(QUESTION)
  })
})
