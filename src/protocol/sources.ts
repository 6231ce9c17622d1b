/** A page that an answer cites, or that a tool's result links to. */
export interface Source {
  /** Always `http:` or `https:`. */
  url: string
  title?: string
}

/** Of one answer or one result. */
export const MAX_SOURCES = 50
const MAX_CHARS = { url: 2048, title: 200 }

/** Reads `{ url, title }` as a provider or a server gave it. `undefined` unless it is a web page. */
export function toSource(given: unknown): Source | undefined {
  const { url, title } = Object(given) as Record<string, unknown>
  if (typeof url !== 'string' || url.length > MAX_CHARS.url || !/^https?:\/\//i.test(url))
    return undefined
  return typeof title === 'string' && title
    ? { url, title: title.slice(0, MAX_CHARS.title).toWellFormed() }
    : { url }
}
