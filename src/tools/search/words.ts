import { stemmer } from 'stemmer'

/** Chinese and Japanese put no spaces between words, so each of their characters counts as one. */
const WORD = /[[\p{L}\p{M}]--[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]]+|\p{L}|\p{N}+/gv
/** Between the parts of `getHTMLPage`, but not inside `URLs`. */
const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u

const STOP_WORDS = new Set(
  `a about an and are as at be by can did do does for from has have how i in is it its of on or s
  that the this to was what when where which with`.split(/\s+/),
)

/** Words that stand for each other in tools of any trade. */
const SYNONYMS = [
  'create add new make post insert write',
  'get read fetch retrieve show view details',
  'list show get all',
  'search find look query',
  'update edit change modify patch set rename',
  'delete remove',
  'run execute trigger',
  'me my myself current',
  'user member person people who',
  'comment note reply',
  'folder directory',
  'link relation related',
].map((line) => line.split(' ').map(stemmer))

export function wordsOf(text: string): string[] {
  return text.normalize('NFKC').match(WORD) ?? []
}

/** A word's stem, and then those of its parts if it is in camel case. */
export function stemsOf(word: string): string[] {
  const parts = word.split(HUMP)
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    .map(stemmer)
}

export function synonymsOf(stem: string): string[] {
  return SYNONYMS.flatMap((group) => (group.includes(stem) ? group : [])).filter(
    (it) => it !== stem,
  )
}
