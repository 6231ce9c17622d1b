// Ranks tools by the words of their definitions, with BM25.
import MiniSearch from 'minisearch'
import { isRecord } from '../../util/json.ts'
import type { Tool } from '../source.ts'
import { stemsOf, synonymsOf, wordsOf } from './words.ts'

/** A description says what a tool is for at its start, and goes on to how to use it. */
const SUMMARY_CHARS = 200
const MAX_TEXT_CHARS = 1000
const MAX_QUERY_WORDS = 50
const FIELD_WEIGHTS = { server: 1, name: 2, summary: 1, details: 0.4 }
const SYNONYM_WEIGHT = 0.7
/** A tool that scores below this share of the best is not worth its tokens in every later request. */
const MIN_SHARE_OF_BEST = 0.2

export type WordIndex = MiniSearch

/** The last index, and the text that it was made from. Most runs search the same tools. */
let latest: { text: string; index: WordIndex } | undefined

/** The names of the tools that match a query, the best first. */
export function searchIndex(index: WordIndex, query: string): string[] {
  const hasMatch = (stem: string) => index.search(stem).length > 0
  // `GitHub` is one word if a tool has it, and `createIssue` is two if none has that.
  const stems = wordsOf(query)
    .slice(0, MAX_QUERY_WORDS)
    .map(stemsOf)
    .flatMap((word) => (word.length > 1 && hasMatch(word[0]!) ? word[0]! : word))

  const matches = new Map<string, { sum: number; words: number }>()
  for (const stem of new Set(stems)) {
    for (const [name, score] of scoresFor(stem, index)) {
      const { sum, words } = matches.get(name) ?? { sum: 0, words: 0 }
      matches.set(name, { sum: sum + score, words: words + 1 })
    }
  }
  // To match many of the words counts for more than to match one of them well.
  const ranked = Array.from(matches, ([name, { sum, words }]) => ({ name, score: sum * words }))
  ranked.sort((a, b) => b.score - a.score)
  return ranked
    .filter(({ score }) => score >= ranked[0]!.score * MIN_SHARE_OF_BEST)
    .map(({ name }) => name)
}

/** Each tool's best match among a word, the words that begin with it, and its synonyms. */
function scoresFor(stem: string, index: WordIndex): Map<string, number> {
  const results = [
    ...index.search(stem, { prefix: stem.length > 2 }),
    ...synonymsOf(stem).flatMap((it) => index.search(it, { boostTerm: () => SYNONYM_WEIGHT })),
  ]
  const scores = new Map<string, number>()
  for (const { id, score } of results) scores.set(id, Math.max(score, scores.get(id) ?? 0))
  return scores
}

export function indexOf(tools: Tool[]): WordIndex {
  const documents = tools.map(documentOf)
  const text = JSON.stringify(documents)
  if (latest?.text === text) return latest.index
  // Stemming is most of the work, and tools use the same few words again and again.
  const stems = new Map<string, string[]>()
  const index = new MiniSearch({
    fields: Object.keys(FIELD_WEIGHTS),
    tokenize: wordsOf,
    processTerm: (word) => stems.get(word) ?? stems.set(word, stemsOf(word)).get(word),
    searchOptions: { boost: FIELD_WEIGHTS, processTerm: (stem) => stem },
  })
  index.addAll(documents)
  stems.clear()
  latest = { text, index }
  return index
}

function documentOf({ definition: { name, description, inputSchema }, origin }: Tool) {
  const cut = (text = '') => text.slice(0, MAX_TEXT_CHARS)
  return {
    id: name,
    server: origin?.server,
    name: cut(origin?.tool),
    summary: `${cut(origin?.title)} ${description.slice(0, SUMMARY_CHARS)}`,
    details: `${cut(description)} ${cut(parametersOf(inputSchema))}`,
  }
}

/** A tool that does several things often names them only in a parameter's values. */
function parametersOf({ properties }: Record<string, unknown>): string {
  return Object.entries(isRecord(properties) ? properties : {})
    .flatMap(([name, schema]) =>
      isRecord(schema) ? [name, schema.enum, schema.description] : name,
    )
    .flat()
    .filter((text) => typeof text === 'string')
    .join(' ')
}
