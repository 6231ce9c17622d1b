import * as fc from 'fast-check'

export const field = (name: string, value: unknown) => ({ description: `mcp__${name}`, value })

const bytes = (text: string) => Buffer.byteLength(text)
const fields = (count: number) => Array.from({ length: count }, (_, i) => field(`f${i}`, '1'))

/** A JSON string of exactly `size` UTF-8 bytes, made of `unit` as far as it fits. */
function jsonString(size: number, unit: string) {
  const text = unit.repeat(Math.floor((size - 2) / bytes(unit)))
  return `"${text}${'x'.repeat(size - 2 - bytes(text))}"`
}

/** Four fields whose object is `size` bytes of compact JSON. */
function fieldsOfSize(size: number, unit: string) {
  const last = size - 3 * 4096 - '{"a":,"b":,"c":,"d":}'.length
  return [...'abcd'].map((name) => field(name, jsonString(name === 'd' ? last : 4096, unit)))
}

const UNITS = ['x', 'é', '€', '😀', '\\n', '\\u0001']

type Context = ReturnType<typeof field>[]

/** Contexts at the edge of a rule. */
export const ACCEPTED: [title: string, context: Context][] = [
  ['16 fields', fields(16)],
  ['names of 1 and 64 characters', [field('a', '1'), field('n'.repeat(64), '2')]],
  ['every sign that a name may hold', [field('0a_b-c.Z9', '1')]],
  ['a name that holds the prefix', [field('mcp__a', '1')]],
  ['names that differ by case', [field('a', '1'), field('A', '2'), field('progresstoken', '3')]],
  [
    'names that every object has',
    ['constructor', 'toString', 'toJSON', 'then'].map((n) => field(n, '1')),
  ],
  ['empty values', ['null', 'false', '0', '""', '[]', '{}'].map((v, i) => field(`f${i}`, v))],
  ['space around a value', [field('a', ' {\n"b": 1}\t')]],
  ['numbers that keep their digits', [field('a', '[0.1,1.0,1e2,1e21,5e-324,9007199254740992]')]],
  ['the largest number', [field('a', JSON.stringify(-Number.MAX_VALUE))]],
  ['unsafe digits in strings', [field('a', '{"9007199254740993":"\\"1e999"}')]],
  ['a lone surrogate and a NUL', [field('a', '"\\ud800\\u0000"')]],
  ['__proto__ as a key', [field('a', '{"__proto__":{"admin":true},"b":[{"__proto__":null}]}')]],
  ['the deepest nesting that fits', [field('a', '['.repeat(2048) + ']'.repeat(2048))]],
  ['space, which counts towards no total', [...'abcde'].map((n) => field(n, '1'.padEnd(4096)))],
  ...UNITS.flatMap((unit): [string, Context][] => [
    [`a value of 4,096 bytes of ${unit}`, [field('a', jsonString(4096, unit))]],
    [`16,384 bytes of ${unit} in all`, fieldsOfSize(16_384, unit)],
  ]),
]

const BAD_NAMES = ['', 'n'.repeat(65), '_a', 'a-', '.a', 'a b', 'a/b', 'é', 'a\n', '__proto__']
const BAD_JSON = ['', 'abc', "'a'", '{"a":1,}', 'NaN', 'undefined', '01', '1 2']
const UNSAFE = ['1e999', '-1e999', '9007199254740993', '-9007199254740993', '9007199254740993.0']

type Refused = [code: string, title: string, context: Context]

/** Contexts that break exactly one rule. */
export const REFUSED: Refused[] = [
  ['too_many_fields', '17 fields', fields(17)],
  ...BAD_NAMES.map((name): Refused => ['invalid_name', JSON.stringify(name), [field(name, '1')]]),
  ['reserved_name', 'progressToken', [field('progressToken', '1')]],
  ['duplicate_name', 'a twice', [field('a', '1'), field('a', '1')]],
  ...[undefined, null, 1, true, {}].map((value): Refused => [
    'missing_value',
    `${JSON.stringify(value)}`,
    [field('a', value)],
  ]),
  ...BAD_JSON.map((text): Refused => ['invalid_json', `\`${text}\``, [field('a', text)]]),
  ...[...UNSAFE, '{"a":[{"b":12345678901234567890}]}', '["\\\\",1e999]'].map((text): Refused => [
    'unsafe_number',
    text,
    [field('a', text)],
  ]),
  ['value_too_large', 'space counts', [field('a', '1'.padEnd(4097))]],
  ...UNITS.flatMap((unit): Refused[] => [
    ['value_too_large', `4,097 bytes of ${unit}`, [field('a', jsonString(4097, unit))]],
    ['metadata_too_large', `16,385 bytes of ${unit}`, fieldsOfSize(16_385, unit)],
  ]),
]

/** What a context stands for, worked out without the module under test. */
export function meaningOf(context: Context) {
  return Object.fromEntries(
    context.map(({ description, value }) => [description.slice(5), JSON.parse(value as string)]),
  )
}

const key = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('__proto__', 'toJSON', '_meta'))

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 8 },
    fc.jsonValue({ stringUnit: 'binary', maxDepth: 1 }),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}))

/** Any valid metadata, by name. */
export const anyMetadata = fc
  .dictionary(
    fc.stringMatching(/^[A-Za-z0-9]([A-Za-z0-9_.-]{0,62}[A-Za-z0-9])?$/),
    value.filter((each) => bytes(JSON.stringify(each)) <= 4096),
    { maxKeys: 16, size: 'max' },
  )
  .map((metadata) => JSON.stringify(metadata))
  .filter((json) => bytes(json) <= 16_384)
  .map((json): Record<string, unknown> => JSON.parse(json))

export const SEED = 20_260_728
