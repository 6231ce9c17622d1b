import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { fitSchema } from '../../src/model/tool-schema/fit.ts'
import { ROUTES, startStack } from '../support/index.ts'

const TEXT = { type: 'string' }
const object = (properties = {}, more = {}) => ({ type: 'object', properties, ...more })
const accepts = (schema, value) =>
  new CfWorkerJsonSchemaValidator().getValidator(structuredClone(schema))(value).valid

const ORDINARY = object(
  {
    either: { oneOf: [TEXT, { type: 'null' }], default: null },
    tree: { $ref: '#/$defs/a~1b%20c' },
    free: { type: 'object', additionalProperties: true },
    any: {},
    required: { type: ['string', 'null'], enum: ['a', null] },
    type: { const: { type: 'array' } },
  },
  {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    $defs: { 'a/b c': object({ children: { type: 'array', items: { $ref: '#' } } }) },
    required: ['either'],
    additionalProperties: false,
  },
)
const BY_ID = object({ kind: { const: 'id' }, id: TEXT }, { required: ['kind', 'id'] })
const BY_NAME = object({ kind: { const: 'name' }, name: TEXT }, { required: ['kind', 'name'] })
const EITHER = object(
  { kind: { anyOf: [{ const: 'id' }, { const: 'name' }] }, id: TEXT, name: TEXT },
  { required: ['kind'] },
)

test('server and page tools reach the model in a form that it takes', async () => {
  const tools = {
    plain: { inputSchema: ORDINARY },
    union: { description: 'Finds.', inputSchema: { type: 'object', oneOf: [BY_ID, BY_NAME] } },
  }
  const stack = await startStack({ servers: { crm: { tools } } })
  for (const route of ROUTES) {
    await stack.run({ route, tools: [{ name: 'page', description: 'Scrolls.' }] })
    const note = `Finds.\n\nThe arguments must also match this JSON Schema: ${JSON.stringify({ oneOf: [BY_ID, BY_NAME] })}`
    expect(stack.model.requests.at(-1).body.tools.map((tool) => tool.function)).toEqual([
      { name: 'crm__plain', description: '', parameters: ORDINARY },
      { name: 'crm__union', description: note, parameters: EITHER },
      { name: 'page', description: 'Scrolls.', parameters: object() },
    ])
  }
})

test.each([
  [{}, object()],
  [{ type: ['object', 'null'], properties: null, required: null }, object()],
  [{ properties: { a: TEXT }, required: ['a', 'a', 1] }, object({ a: TEXT }, { required: ['a'] })],
  [
    { $ref: '#/$defs/a', $defs: { a: BY_ID } },
    { ...BY_ID, $defs: { a: BY_ID } },
  ],
  [object({ a: { ...TEXT, required: true } }), object({ a: TEXT }, { required: ['a'] })],
])('%j says the same as %j', (given, schema) => {
  expect(fitSchema(given)).toEqual({ schema, note: '' })
})

test.each([
  [{ type: 'array' }, { type: 'array', items: {} }],
  [{ anyOf: [{ type: ['array'] }] }, { anyOf: [{ type: ['array'], items: {} }] }],
  [{ items: [TEXT] }, { prefixItems: [TEXT], items: {} }],
  [
    { minimum: 1, exclusiveMinimum: true },
    { minimum: 1, exclusiveMinimum: 1 },
  ],
  [{ pattern: '^(?:a|\\d)\\\\p\\(?$' }, { pattern: '^(?:a|\\d)\\\\p\\(?$' }],
  ...['^\\p{L}$', '^(?!a)', '(?<n>a)', '(a)\\1', '\\u{1F600}', '[^]', '(?i)a', '(', '[z-a]'].map(
    (pattern) => [
      { description: 'A name.', pattern },
      { description: `A name.\nMust match the regular expression ${pattern}` },
    ],
  ),
  [
    { patternProperties: { '\\p{L}': TEXT }, additionalProperties: false },
    { description: expect.stringContaining('patternProperties') },
  ],
  [true, {}],
  [false, { not: {} }],
  [{ type: 'any', description: null, anyOf: [] }, {}],
  [{ $ref: '#/$defs/lost%' }, {}],
])('the property %j becomes %j', (a, fitted) => {
  expect(fitSchema(object({ a })).schema).toEqual(object({ a: fitted }))
})

test.each([
  [{ anyOf: [{ $ref: '#/$defs/a' }, BY_NAME], $defs: { a: BY_ID } }, EITHER],
  [{ allOf: [BY_ID, object({ name: TEXT })] }, object({ ...BY_ID.properties, name: TEXT })],
  [object({ id: TEXT }, { not: { required: ['name'] } }), object({ id: TEXT })],
  [{ $ref: '#/$defs/a', $defs: { a: { allOf: [{ $ref: '#/$defs/a' }, BY_ID] } } }, BY_ID],
])('the branches of %j become properties and a note', (given, expected) => {
  const { schema, note } = fitSchema(given)
  expect(schema).toMatchObject(expected)
  expect(note).toMatch(/must also match .*"(anyOf|allOf|not)"/)
})

test('a reference from one branch into another still resolves', () => {
  const given = { anyOf: [BY_ID, object({ alias: { $ref: '#/anyOf/0/properties/id' } })] }
  const { schema } = fitSchema(given)
  expect([accepts(schema, { alias: 'a' }), accepts(schema, { alias: 1 })]).toEqual([true, false])
})

test('renamed properties stay apart, required, and within reach of a reference', () => {
  const names = ['a[b]', 'a(b)', 'a_b', '名前', '', 'x'.repeat(65)]
  const given = object(
    {
      ...Object.fromEntries(names.map((name) => [name, TEXT])),
      copy: { $ref: '#/properties/a%5Bb%5D' },
    },
    { required: names },
  )
  const { schema, aliases } = fitSchema(given)
  expect(new Set(schema.required.filter((name) => /^[\w.-]{1,64}$/.test(name))).size).toBe(
    names.length,
  )
  const args = Object.fromEntries(names.map((name) => [aliases.get(name) ?? name, 'x']))
  expect([accepts(schema, { ...args, copy: 'x' }), accepts(schema, { ...args, copy: 1 })]).toEqual([
    true,
    false,
  ])
})

test('references that multiply do not multiply the schema', () => {
  const level = (n) => ({
    properties: { a: { const: n } },
    anyOf: Array.from({ length: 20 }, () => ({ $ref: `#/$defs/${n + 1}` })),
  })
  const $defs = { ...Array.from({ length: 6 }, (_, n) => level(n)), 6: BY_ID }
  expect(JSON.stringify(fitSchema({ ...level(0), $defs })).length).toBeLessThan(10_000)
})

test('any JSON gives a plain object schema, and is left unchanged', async () => {
  const keys = 'type properties items required oneOf anyOf allOf not enum $ref $defs a __proto__'
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(fc.constantFrom(...keys.split(' ')), tie('value'), { maxKeys: 4 }),
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, 1, 'array', 'a', '#', '#/$defs/a', '#/oneOf/0', '#/type'),
      tie('schema'),
      fc.array(tie('value'), { maxLength: 3 }),
    ),
  }))
  const property = fc.property(schema, (given) => {
    const before = JSON.stringify(given)
    const top = fitSchema(given).schema
    expect(top).toMatchObject(object())
    expect(Object.keys(top).filter((key) => /Of$|^not$|^enum$|^\$ref$/.test(key))).toEqual([])
    expect(JSON.stringify(given)).toBe(before)
  })
  await fc.assert(property, { seed: 1, numRuns: 1000 })
})

test.each(['$defs', 'definitions'])('%s go to the model only with a reference', (key) => {
  const types = { [key]: { id: TEXT, ids: { type: 'array', items: { $ref: '#' } } } }
  const plain = { a: { ...TEXT, description: 'Not a "$ref": just text.' } }
  expect(fitSchema(object(plain, types)).schema).toEqual(object(plain))

  for (const items of [{ $ref: `#/${key}/id` }, { $ref: 'urn:id' }, { $dynamicRef: '#id' }]) {
    const schema = object({ a: { type: 'array', items } }, types)
    expect(fitSchema(schema).schema).toEqual(schema)
  }
})
