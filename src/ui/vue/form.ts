interface Choices {
  enum?: unknown[]
  enumNames?: string[]
  oneOf?: { const?: unknown; title?: string }[]
  anyOf?: Choices['oneOf']
}

/** One property of the flat JSON Schema that MCP allows in a form. */
interface Property extends Choices {
  type?: string
  title?: string
  description?: string
  format?: string
  default?: unknown
  items?: Choices
  minimum?: number
  maximum?: number
  minLength?: number
  maxLength?: number
  minItems?: number
  maxItems?: number
}

export interface FormSchema {
  properties?: Record<string, Property>
  required?: string[]
}

export interface Field extends Property {
  name: string
  required: boolean
  /** Whether the schema gives a default. `default` itself becomes what the user last entered. */
  hasDefault: boolean
  choices?: { value: unknown; label: string }[]
}

/** The fields of a form's schema, in its order. */
export function readFields({ properties = {}, required = [] }: FormSchema = {}): Field[] {
  return Object.entries(properties).map(([name, property]) => ({
    ...property,
    name,
    required: required.includes(name),
    hasDefault: property.default != null,
    choices: readChoices(property.items ?? property),
  }))
}

function readChoices({ enum: values, enumNames, oneOf, anyOf }: Choices): Field['choices'] {
  const titled = values?.map((value, index) => ({ const: value, title: enumNames?.[index] }))
  return (titled ?? oneOf ?? anyOf)?.map((choice) => ({
    value: choice.const,
    label: choice.title ?? String(choice.const),
  }))
}

/** JSON Schema's years have four digits, and a browser's have six. A time is sent in UTC, a day on at most. */
const LATEST: Record<string, string> = { date: '9999-12-31', 'date-time': '9999-12-30T23:59' }

/** The attributes of an `<input>`, with which the browser checks what is typed. */
export function inputAttributes(field: Field) {
  const { type, format = '', required, default: initial } = field
  if (type === 'boolean') return { type: 'checkbox', defaultChecked: initial === true }
  const isNumber = type === 'number' || type === 'integer'
  const byFormat = { email: 'email', uri: 'url', date: 'date', 'date-time': 'datetime-local' }
  return {
    type: isNumber ? 'number' : (byFormat[format as keyof typeof byFormat] ?? 'text'),
    defaultValue:
      format === 'date-time' && initial ? toLocalTime(String(initial)) : (initial ?? ''),
    step: type === 'integer' ? 1 : 'any',
    min: field.minimum,
    max: LATEST[format] ?? field.maximum,
    ...(type === 'integer' && integerRange(field)),
    minlength: field.minLength,
    maxlength: field.maxLength,
    required,
  }
}

/** An integer too long for a number is refused at its field, as it would be sent with other digits. */
function integerRange({ minimum = -Infinity, maximum = Infinity }: Field) {
  return {
    // A browser counts steps from the minimum, so a fraction there would refuse every integer.
    min: Math.max(Math.ceil(minimum), Number.MIN_SAFE_INTEGER),
    max: Math.min(maximum, Number.MAX_SAFE_INTEGER),
  }
}

function toLocalTime(instant: string): string | undefined {
  const date = new Date(instant)
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19)
}

/** The form's answers with their JSON types. A choice is submitted as its index. */
export function readAnswers(fields: Field[], form: FormData): Record<string, unknown> {
  const answers = fields.map((field, index) => {
    const entries = form.getAll(`field-${index}`).filter(Boolean).map(String)
    // Only `null` tells the service that the user cleared a field: an absent one gets its default.
    return [field.name, readAnswer(field, entries) ?? (field.hasDefault ? null : undefined)]
  })
  return Object.fromEntries(answers.filter(([, answer]) => answer !== undefined))
}

function readAnswer({ type, format, choices, required }: Field, entries: string[]): unknown {
  const [text] = entries
  const chosen = entries.map((index) => choices?.[Number(index)]?.value)
  if (type === 'boolean') return text !== undefined
  if (type === 'array') return text !== undefined || required ? chosen : undefined
  if (text === undefined || choices) return chosen[0]
  if (type === 'number' || type === 'integer') return Number(text)
  // While it is typed, a time may have a year that `Date` cannot read.
  return (format === 'date-time' && new Date(text).toJSON()) || text
}
