const WORD = '(?:[A-Za-z]{1,20}\\d{0,2}|\\d{1,2})'
const PLAIN_NAME = new RegExp(`^[$_]?${WORD}(?:[ ._/-]${WORD}){0,5}$`)

/** A key as an error message may quote it. One that does not look like a name could be a secret. */
export function mention(key: string): string {
  return key.length <= 40 && PLAIN_NAME.test(key) ? key : '…'
}

/** Whether two names differ only in case, punctuation, a plural or one mistyped letter. */
export function looksLike(one: string, other: string): boolean {
  const spellings = spellingsOf(one)
  return spellingsOf(other).some((spelling) => spellings.includes(spelling))
}

function spellingsOf(name: string): string[] {
  const letters = name.toUpperCase().replace(/[^A-Z0-9]|S$/g, '')
  // Among short names, one letter makes another word: MODE, OAUTH.
  if (letters.length < 7) return [letters]
  return [letters, ...Array.from(letters, (_, at) => letters.slice(0, at) + letters.slice(at + 1))]
}
