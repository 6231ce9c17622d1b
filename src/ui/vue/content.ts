/** A value as the user reads it: text as it is, and anything else as indented JSON. */
export function formatJson(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2)
}

/** `get_assessment` becomes "Get assessment". */
export function humanize(name: string): string {
  return name.replace(/[_.-]+/g, ' ').replace(/^./, (first) => first.toUpperCase())
}

/** The host of a web page, in the form that cannot pass for another's. Any other address has none. */
export function hostOf(url: unknown): string | undefined {
  const isPage = typeof url === 'string' && /^https?:\/\//i.test(url) && URL.canParse(url)
  return isPage ? new URL(url).host : undefined
}

/** Whether a key sends what a field holds: Enter, but not with Shift or to end a composition. */
export function isSubmitKey({ key, shiftKey, isComposing, keyCode }: KeyboardEvent): boolean {
  // Safari ends a composition before its Enter arrives, which then has only this key code.
  return key === 'Enter' && !shiftKey && !isComposing && keyCode !== 229
}
