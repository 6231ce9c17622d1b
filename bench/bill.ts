// What a chat's input costs, at a provider that charges a tenth for a prefix that it has seen.
import assert from 'node:assert/strict'
import { readCatalog, type Catalog } from './catalogs/index.ts'
import { times } from './workload.ts'
import { CONTESTANTS, start, type Contestant, type Name } from './bill/chats.ts'
import { GITHUB } from './bill/github.ts'
import { billOf, cachedPercent, type Usage } from './bill/prompt-cache.ts'
import { printTable, verdict } from './bill/table.ts'
import { RESULT, type Script } from './bill/upstream.ts'

const ANSWER = 'A sentence of the answer. '.repeat(15).trim()

/** One tool of each server. None of them writes, so none waits for approval. */
const NEEDS = [
  { server: 'github', tool: 'list_pull_requests', query: 'list pull requests' },
  { server: 'sentry', tool: 'search_issues', query: 'search Sentry issues' },
  { server: 'notion', tool: 'API-retrieve-page-markdown', query: 'read Notion page as Markdown' },
  { server: 'playwright', tool: 'browser_take_screenshot', query: 'take a screenshot' },
]
const TOOL_TURNS = times(10, (turn) => NEEDS[turn % NEEDS.length]!)
const LONG_TURNS = times(100, (turn) => `Turn ${turn}: `.padEnd(9000 - ANSWER.length, 'some text '))

/** Calls the turn's tool, and then answers. If it does not see the tool, it first searches once. */
const callingTools =
  ({ nameOf, searchTool }: Contestant): Script =>
  ({ tools, messages }) => {
    const turn = messages.filter(({ role }) => role === 'user').length - 1
    const { server, tool, query } = TOOL_TURNS[turn]!
    const name = nameOf(server, tool)
    const last = messages.at(-1)!
    if (String(last.content).includes(RESULT)) return ANSWER
    if (tools.some((it) => it.function.name === name)) return { name, args: {} }
    return last.role === 'user' ? { name: searchTool!, args: { query } } : `No ${name} was found.`
  }

async function chat(name: Name, catalog: Catalog, script: Script, questions: string[]) {
  await using contestant = await start(CONTESTANTS[name], catalog, script)
  const ask = contestant.newChat()
  for (const question of questions) assert.equal(await ask(question), ANSWER)
  return contestant
}

async function withTools(name: Name, catalog: Catalog) {
  const questions = TOOL_TURNS.map(({ query }) => `Please ${query}, and sum up what you see.`)
  const { usages, calls } = await chat(name, catalog, callingTools(CONTESTANTS[name]), questions)
  assert.deepEqual(
    calls,
    TOOL_TURNS.map(({ server, tool }) => `${server} ${tool}`),
  )
  return usages
}

async function withLongHistory(name: Name) {
  let turn = 0
  const script: Script = ({ messages }) =>
    messages.at(-1)!.content === LONG_TURNS[turn++] ? ANSWER : 'The question was not last.'
  return (await chat(name, {}, script, LONG_TURNS)).usages
}

/** Measures each contestant. Gives a function that turns their requests into one figure each. */
async function measure<Entered extends Name>(
  names: Entered[],
  run: (name: Name) => Promise<Usage[]>,
) {
  const results: [Entered, Usage[]][] = []
  for (const name of names) results.push([name, await run(name)])
  return (figure: (usages: Usage[]) => number) =>
    Object.fromEntries(results.map(([name, it]) => [name, figure(it)])) as Record<Entered, number>
}

const catalog = {
  github: GITHUB,
  ...(await readCatalog(['sentry', 'notion', 'playwright'])),
}
const tools = await measure(['backchannel', 'on /agent', 'ai-sdk', 'toolSearch'], (name) =>
  withTools(name, catalog),
)
const [whole, first] = [tools(billOf), tools((usages) => billOf(usages.slice(0, 1)))]
printTable(`bill: ${Object.values(catalog).flat().length} tools, ten turns that need four`, [
  ['tokens billed', whole, verdict('half of ai-sdk', whole.backchannel <= whole['ai-sdk'] / 2)],
  [
    '  first request',
    first,
    verdict('a fifth of ai-sdk', first.backchannel <= first['ai-sdk'] / 5),
  ],
  ['model requests', tools((usages) => usages.length)],
])

const long = await measure(['backchannel', 'on /agent', 'ai-sdk'], withLongHistory)
const cached = long((usages) => cachedPercent(usages.slice(-40)))
printTable('bill: the last 40 of 100 turns of 9,000 characters', [
  ['input cached, %', cached, verdict('90', cached.backchannel >= 90)],
  ['tokens billed', long((usages) => billOf(usages.slice(-40)))],
  ['largest request, tokens', long((usages) => Math.max(...usages.map(({ input }) => input)))],
])
for (const bill of [whole, cached]) {
  assert(Math.abs(bill['on /agent'] / bill.backchannel - 1) < 0.01, '/agent and a thread differ')
}
