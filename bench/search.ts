// How often a search has the right tool among its five.
//
// The queries are model-labelled, and were written from the tools' names before any search was run.
// They are held out: tune the ranking on other servers. That is why no miss is printed.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { CONTESTANTS, start, type Name } from './bill/chats.ts'
import { printTable, verdict } from './bill/table.ts'
import type { Script } from './bill/upstream.ts'
import { readCatalog } from './catalogs/index.ts'

interface Case {
  server: string
  tool: string
  query: string
}

const catalog = await readCatalog(['circleci', 'hubspot', 'shortcut', 'slack', 'supabase'])
const tools = Object.entries(catalog).flatMap(([server, listed]) =>
  listed.map(({ name }) => ({ server, tool: name })),
)
const queries = readFileSync(join(import.meta.dirname, 'search/queries.tsv'), 'utf8')
  .trim()
  .split('\n')
  .map((line): Case => {
    const [server = '', tool = '', query = ''] = line.split('\t')
    assert(
      catalog[server]?.some(({ name }) => name === tool),
      `No such tool: ${line}`,
    )
    return { server, tool, query }
  })

/** Backchannel's result is a list of names, and the AI SDK's is JSON. */
const namesIn = (result: string): string[] =>
  result.startsWith('{')
    ? JSON.parse(result).tools.map(({ name }: { name: string }) => name)
    : result.split(/:? |,/).filter((word) => word.includes('__'))

async function measure(name: Name) {
  const { nameOf, searchTool } = CONTESTANTS[name]
  // The model searches for what the user says, and answers with the result.
  const script: Script = ({ messages }) => {
    const { role, content } = messages.at(-1)!
    return role === 'user' ? { name: searchTool!, args: { query: content } } : String(content)
  }
  await using contestant = await start(CONTESTANTS[name], catalog, script)

  async function ranksOf(cases: Case[]) {
    const ranks: number[] = []
    for (const { server, tool, query } of cases) {
      const found = namesIn((await contestant.newChat()(query))!)
      assert(found.length <= 5, `${name} found more than five tools`)
      ranks.push(found.indexOf(nameOf(server, tool)) + 1 || Infinity)
    }
    return ranks
  }
  const named = tools.map((it) => ({ ...it, query: nameOf(it.server, it.tool) }))
  return { words: await ranksOf(queries), names: await ranksOf(named) }
}

const [ours, peer] = [await measure('backchannel'), await measure('toolSearch')]
const count = (kind: keyof typeof ours, worst: number) => ({
  backchannel: ours[kind].filter((rank) => rank <= worst).length,
  toolSearch: peer[kind].filter((rank) => rank <= worst).length,
})
const [byWords, byName] = [count('words', 5), count('names', 5)]
printTable(`search: ${queries.length} queries over ${tools.length} tools. Higher is better.`, [
  [
    'in the first five',
    byWords,
    verdict('nine in ten', byWords.backchannel >= queries.length * 0.9),
  ],
  ['first', count('words', 1)],
  ['found by its exact name', byName, verdict('all', byName.backchannel === tools.length)],
])
