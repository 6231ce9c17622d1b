import MiniSearch from 'minisearch'
import { stemmer } from 'stemmer'
import { isRecord } from '../../util/json.ts'
import type { Tool } from '../source.ts'

/** A description says what a tool is for at its start, and goes on to how to use it. */
const SUMMARY_CHARS = 200
const MAX_TEXT_CHARS = 1000
/** Chinese and Japanese put no spaces between words, so each of their characters counts as one. */
const WORD =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+|(?:(?!\p{sc=Han})[\p{Lo}\p{M}])+/gu
const STOP_WORDS = new Set(
  'a an and are as at be by for from i in is it me my of on or that the this to with'.split(' '),
)

/** Makes a function that gives the names of the tools that match a query, the best first. */
export function createRanking(tools: Tool[]): (query: string) => string[] {
  const index = new MiniSearch({
    fields: ['name', 'summary', 'details'],
    tokenize: (text) => text.normalize().match(WORD) ?? [],
    processTerm(word) {
      const lower = word.toLowerCase()
      return !STOP_WORDS.has(lower) && stemmer(lower)
    },
    searchOptions: { boost: { name: 3, details: 0.4 }, prefix: (term) => term.length > 3 },
  })
  index.addAll(tools.map(documentOf))

  return (query) => {
    const text = query.slice(0, MAX_TEXT_CHARS)
    const words = new Set([text.trim(), ...text.split(/[\s,;"'`]+/)])
    const named = tools.filter(({ definition }) => words.has(definition.name))
    // A bare `search` or `list` among other words is just a word.
    const namedBare = tools.filter(
      ({ origin }) =>
        origin &&
        words.has(origin.tool) &&
        (origin.tool === text.trim() || /[^a-z]/.test(origin.tool)),
    )
    const exact = [...named, ...namedBare].map(({ definition }) => definition.name)
    return [...new Set([...exact, ...index.search(text).map(({ id }): string => id)])]
  }
}

function documentOf({ definition, origin }: Tool) {
  const { name, description, inputSchema } = definition
  const parameters = isRecord(inputSchema.properties) ? Object.keys(inputSchema.properties) : []
  return {
    id: name,
    name: [origin?.server, origin?.tool, origin?.title].join(' ').slice(0, MAX_TEXT_CHARS),
    summary: description.slice(0, SUMMARY_CHARS),
    details: [description, parameters.join(' ')]
      .map((text) => text.slice(0, MAX_TEXT_CHARS))
      .join(' '),
  }
}
