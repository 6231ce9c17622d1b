/** A value as the user reads it: text as it is, and anything else as indented JSON. */
export function formatJson(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2)
}

/** `get_assessment` becomes "Get assessment". */
export function humanize(name: string): string {
  return name.replace(/[_.-]+/g, ' ').replace(/^./, (first) => first.toUpperCase())
}
