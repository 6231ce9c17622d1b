import * as fc from 'fast-check'
import MiniSearch from 'minisearch'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createRanking } from '../../src/tools/search/ranking.ts'

const toolOf = (tool, description, n = '') => ({
  definition: { name: `s__${n}${tool}`, description, inputSchema: {} },
  origin: { server: 's', tool },
})

const withProperties = (tool, properties) => ({
  ...tool,
  definition: { ...tool.definition, inputSchema: { properties } },
})

test.each([
  ['creating issues', 'createIssue'],
  ['html page', 'getHTMLPage'],
  ['查询订单', 'a'],
  ['ЗАКАЗЫ', 'b'],
  ['the search for a page', 'getHTMLPage'],
  ['ｈｔｍｌ', 'getHTMLPage'],
  ['make a folder', 'create_directory'],
  ['restart', 'rollout'],
  ['replicas', 'rollout'],
  ['the URLs', 'url_check'],
  ['please load (url_check).', 'url_check'],
])('%j finds %s', (query, name) => {
  const tools = [
    toolOf('search', 'Finds text.'),
    toolOf('createIssue', ''),
    toolOf('getHTMLPage', 'Searches for a page.'),
    toolOf('a', '按编号查询一个订单'),
    toolOf('b', 'Заказы клиента'),
    toolOf('create_directory', ''),
    toolOf('url_check', ''),
    withProperties(toolOf('rollout', ''), {
      action: { enum: ['pause', 'restart', null] },
      count: { description: 'How many replicas.' },
      odd: true,
    }),
  ]
  expect(createRanking(tools)(query)[0]).toBe(`s__${name}`)
})

test('an exact name comes first, whatever the other tools say', async () => {
  const names = fc.uniqueArray(fc.stringMatching(/^[\w.-]{1,12}$/), { minLength: 1 })
  const property = fc.property(names, fc.string({ unit: 'grapheme' }), (given, text) => {
    const tools = given.map((name, n) =>
      toolOf(name, n > 0 ? `${text} ${given[0]} `.repeat(5) : '', n),
    )
    const rank = createRanking(tools)
    const { name } = tools[0].definition
    expect([rank(name)[0], rank(` ${given[0]}\n`)[0], rank(`${text} "${name}"`)[0]]).toEqual([
      name,
      name,
      name,
    ])
  })
  await fc.assert(property, { seed: 1, numRuns: 300 })
})

test("a server's name in camel case finds that server", () => {
  const on = (server) => ({
    definition: { name: `${server}__get_issue`, description: '', inputSchema: {} },
    origin: { server, tool: 'get_issue' },
  })
  const rank = createRanking([on('git'), on('gitlab'), on('github')])
  expect(rank('GitHub issue')[0]).toBe('github__get_issue')
})

const ISSUES = ['search', 'search_issues', 'get_issue', 'add_issue'].map((it) => toolOf(it, ''))

test.each([
  ['get_issue', ['get_issue']],
  ['s__add_issue, "get_issue"', ['add_issue', 'get_issue']],
  ['search', ['search', 'search_issues']],
  ['', []],
  [' ?! ', []],
  ['the', []],
])('%j finds only %j', (query, names) => {
  expect(createRanking(ISSUES)(query)).toEqual(names.map((name) => `s__${name}`))
})

test('a tool that matches far worse than the best is left out', () => {
  const tools = [toolOf('take_screenshot', ''), toolOf('wait', 'May take long.')]
  expect(createRanking(tools)('take a screenshot')).toEqual(['s__take_screenshot'])
})

test('any query finds only tools that there are, each once', async () => {
  const rank = createRanking(ISSUES)
  const word = fc.constantFrom('get', 'issue', 'get_issue', '__proto__', 'constructor', '\ud83d')
  const words = fc.array(fc.oneof(word, fc.string({ unit: 'binary' })))
  const property = fc.property(words, fc.constantFrom(1, 100_000), (some, times) => {
    const found = rank(some.join(' ').repeat(times))
    expect(ISSUES.filter(({ definition }) => found.includes(definition.name))).toHaveLength(
      found.length,
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('an index is built for words only, and again only when the tools change', () => {
  const builds = vi.spyOn(MiniSearch.prototype, 'addAll')
  onTestFinished(() => builds.mockRestore())
  const search = (description, query) => createRanking([toolOf('pay_back', description)])(query)

  search('Refunds.', 'pay_back')
  expect(builds).toHaveBeenCalledTimes(0)
  expect([search('Refunds.', 'refund'), search('Refunds.', 'credit')]).toEqual([
    ['s__pay_back'],
    [],
  ])
  expect(builds).toHaveBeenCalledTimes(1)
  expect([search('Credits.', 'refund'), search('Credits.', 'credit')]).toEqual([
    [],
    ['s__pay_back'],
  ])
  expect(builds).toHaveBeenCalledTimes(2)
})
