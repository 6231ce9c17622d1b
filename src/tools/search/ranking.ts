import type { Tool } from '../source.ts'
import { indexOf, searchIndex, type WordIndex } from './word-index.ts'

const MAX_QUERY_CHARS = 1000

/**
 * Makes a function that gives the names of the tools that match a query, the best first.
 * @param offered Tools that the model has anyway. Only their names find them.
 */
export function createRanking(tools: Tool[], offered: Tool[] = []): (query: string) => string[] {
  let index: WordIndex | undefined
  return (query) => {
    const text = query.trim().slice(0, MAX_QUERY_CHARS)
    const words = text.split(/[\s,;"'`]+/).filter(Boolean)
    const written = new Set([text, ...words, ...text.split(/[^\w-]+/)])
    const all = [...tools, ...offered]
    const named = [
      ...all.filter(({ definition }) => written.has(definition.name)),
      ...all.filter(({ origin }) => origin?.tool === text),
      ...all.filter(({ origin }) => origin && written.has(origin.tool) && !isWord(origin.tool)),
    ]
    const names = named.map(({ definition }) => definition.name)
    // A model that asks by name knows what it wants, and each other tool would cost it tokens.
    const known = new Set([...names, ...named.map(({ origin }) => origin?.tool)])
    const hasOnlyNames = words.every((word) => known.has(word) && !isWord(word))
    const matches = hasOnlyNames ? [] : searchIndex((index ??= indexOf(tools)), text)
    return [...new Set([...names, ...matches])]
  }
}

/** A tool may be called `search` or `list`, but in a query that is most often just a word. */
function isWord(name: string): boolean {
  return /^\p{L}[\p{Ll}\p{Lo}]*$/u.test(name)
}
