/** The first `length` UTF-16 units, or one fewer where that would split a surrogate pair. */
export function head(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff
  return text.slice(0, splitsPair ? length - 1 : length)
}

/** Cuts text into pieces of at most `length` UTF-16 units, two or more, keeping pairs whole. */
export function split(text: string, length: number): string[] {
  const pieces: string[] = []
  for (let rest = text; rest; rest = rest.slice(pieces.at(-1)!.length))
    pieces.push(head(rest, length))
  return pieces
}

/** The function names that every provider accepts. */
export const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/

export function legalToolName(name: string): string {
  if (TOOL_NAME.test(name)) return name
  return name
    .replace(/[^\w-]/g, '_')
    .replace(/^(?![A-Za-z_])/, '_')
    .slice(0, 64)
}

export function hasText(text: string | undefined): text is string {
  return /\S/.test(text ?? '')
}

/** Drops half of a surrogate pair, for which providers refuse the whole request. */
export function wellFormed(text: string): string {
  return text.isWellFormed() ? text : text.replace(/\p{Surrogate}/gu, '')
}

/** A short, stable hash in hex, to tell names apart. Not for secrets. */
export function fnv1a(text: string): string {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return (hash >>> 0).toString(16).padStart(8, '0')
}
