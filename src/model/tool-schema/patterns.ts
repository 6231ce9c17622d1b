/**
 * Providers compile a `pattern` with their own engines. These parts of JavaScript's syntax make
 * one of them refuse the request: Unicode classes and escapes, backreferences, lookarounds, named
 * groups, flags and empty classes.
 */
const NOT_PORTABLE = /\\(?:[pPkc\d]|u\{)|\(\?(?!:)|\[\^?\]/

export function isPortablePattern(pattern: unknown): boolean {
  if (typeof pattern !== 'string') return false
  try {
    RegExp(pattern)
  } catch {
    return false
  }
  // An escaped backslash or bracket must not be taken for the start of one of those.
  return !NOT_PORTABLE.test(pattern.replace(/\\[\\([]/g, '_'))
}
