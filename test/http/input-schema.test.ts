import { RunAgentInputSchema } from '@ag-ui/core/schemas'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { inputSchema } from '../../src/http/input-schema.ts'
import { startStack } from '../support/index.ts'

const text = fc.string({ unit: 'binary', maxLength: 12 })
const json = fc.jsonValue({ maxDepth: 2 }).filter((value) => value !== null)
const object = fc.dictionary(text, json, { maxKeys: 2, noNullPrototype: true })
const few = (item) => fc.array(item, { maxLength: 4 })
const is = fc.constantFrom

/** With AG-UI's optional `metadata`, and a field of some later version. */
const shape = (required, optional = {}) =>
  fc.record(
    { ...required, ...optional, metadata: object, later: json },
    { requiredKeys: Object.keys(required) },
  )

const source = (...types) => shape({ type: is(...types), value: text, mimeType: text })
const content = (media, sources) =>
  fc.oneof(
    text,
    few(
      fc.oneof(
        shape({ type: is('text'), text }, { id: text }),
        shape({ type: media, source: sources }),
      ),
    ),
  )
const callId = is('', 'a', 'b')
const call = shape(
  {
    id: callId,
    type: is('function'),
    function: shape({ name: text, arguments: fc.oneof(text, fc.json()) }),
  },
  { encryptedValue: text },
)
const message = (role, required, optional = {}) =>
  shape({ id: text, role, ...required }, { name: text, encryptedValue: text, ...optional })

/** Every form of RunAgentInput, within the limits that the docs give. */
const inputs = shape(
  {
    threadId: fc.string({ minLength: 1, maxLength: 256 }),
    runId: fc.string({ minLength: 1, maxLength: 256 }),
    messages: fc.array(
      fc.oneof(
        message(is('system', 'developer', 'reasoning'), { content: text }),
        message(is('user'), {
          content: content(
            is('image', 'audio', 'video', 'document'),
            source('data', 'url', 'file'),
          ),
        }),
        message(is('assistant'), {}, { content: text, toolCalls: few(call) }),
        message(is('activity'), { activityType: text, content: object }),
        message(
          is('tool'),
          {
            toolCallId: callId,
            content: content(
              is('image', 'audio', 'video', 'document'),
              source('data', 'url', 'file'),
            ),
          },
          { error: text },
        ),
      ),
    ),
  },
  {
    protocolVersion: text,
    parentRunId: text,
    state: fc.jsonValue({ maxDepth: 2 }),
    forwardedProps: json,
    context: few(shape({ description: text, value: text })),
    tools: fc.uniqueArray(
      shape(
        { name: fc.stringMatching(/^[A-Za-z_][\w-]{0,63}$/), description: text },
        { parameters: object },
      ),
      { selector: ({ name }) => name, maxLength: 3 },
    ),
    resume: few(
      shape({ interruptId: text, status: is('resolved', 'cancelled') }, { payload: json }),
    ),
  },
)

test("what AG-UI's schema accepts is accepted", async () => {
  const property = fc.property(inputs, (input) => {
    RunAgentInputSchema.parse(input)
    expect(inputSchema.safeParse(input).error).toBeUndefined()
  })
  await fc.assert(property, { seed: 4, numRuns: 300 })
})

test('and runs to a good end', async () => {
  const stack = await startStack()
  stack.model.script = () => 'Done.'
  const property = fc.property(inputs, async (input) => {
    const run = await stack.run({ body: JSON.stringify({ ...input, resume: undefined }) })
    expect(run.last).toMatchObject({ outcome: { type: 'success' } })
  })
  await fc.assert(property, { seed: 4, numRuns: 40 })
})
