import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler } from '@modelcontextprotocol/server'
import * as basic from '@modelcontextprotocol/server-basic-vue'
import * as budget from '@modelcontextprotocol/server-budget-allocator'
import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { resources, settings, tools, VIEW, VIEW_TYPE } from '../apps/view.ts'
import { closeAfterwards, serve, startMcpServer, steps } from '../support/index.ts'
import { ask, button, expectAccessible, field, say, shows, startSite, transcript } from './site.ts'

async function startOfficial({ createServer }) {
  const { url } = closeAfterwards(await serve(toNodeHandler(createMcpHandler(createServer))))
  return { url: `${url}/mcp`, apps: true }
}

/** A host that a view may try to reach. */
async function startHost() {
  const paths: string[] = []
  const host = await serve((request, response) => {
    paths.push(request.url)
    response.setHeader('access-control-allow-origin', '*').end('Hello')
  })
  return { url: closeAfterwards(host).url, paths }
}

const [declared, undeclared] = [await startHost(), await startHost()]
const _meta = { ui: { csp: { connectDomains: [declared.url] } } }
const own = { ...resources, 'ui://chart': { mimeType: VIEW_TYPE, text: VIEW, _meta } }
const crm = closeAfterwards(await startMcpServer({ tools, resources: own }))
const MCP_SERVERS = {
  crm: { url: crm.url, ...settings },
  basic: await startOfficial(basic),
  budget: await startOfficial(budget),
}
const { stack, visit, newPage } = await startSite({ vars: { MCP_SERVERS } })
const options = { metadata: { mcp__record: 'record-1' }, token: 'token-1' }
const FAILED = 'view could not be shown'

async function open(calls, more = {}) {
  crm.reset()
  stack.model.script = steps(calls, 'There.')
  const page = await visit({ options: { ...options, ...more } })
  await ask(page, 'Show it')
  return page
}

const viewsOf = (page: Page) => page.frames().filter((frame) => frame.url() === 'about:srcdoc')
const inView = (page: Page) => page.frameLocator('iframe').frameLocator('iframe')

async function viewOf(page: Page) {
  await inView(page).getByText('Got it').waitFor()
  return viewsOf(page)[0]
}

const request = (view, method, params) =>
  view.evaluate(`ask(${JSON.stringify(method)}, ${JSON.stringify(params)})`)
const callTool = (view, name, more = {}) => request(view, 'tools/call', { name, ...more })

test('two official example servers run unchanged', async () => {
  stack.model.script = steps({ call: 'basic__get-time' }, 'There.')
  const page = await visit()
  await say(page, 'What time is it?')
  // Neither server marks its tool as read-only.
  await button(page, 'Approve').click()
  const time = inView(page).getByText(/^20\d\d-/)
  const first = await time.innerText()
  await inView(page).getByRole('button', { name: 'Get Server Time' }).click()
  await shows(page, 'the app will run “Get Time”')
  await button(page, 'Approve').click()
  await expect.poll(() => time.innerText()).not.toBe(first)

  stack.model.script = steps({ call: 'budget__get-budget-data' }, 'There.')
  await button(page, 'New chat').click()
  await say(page, 'Show the budget')
  await button(page, 'Approve').click()
  await inView(page).getByText('Engineering').first().waitFor()
  expect(await inView(page).getByRole('slider').count()).toBe(5)
})

test('a view gets its call and the theme, sizes itself, goes full screen, and returns after a reload', async () => {
  const page = await open({ call: 'crm__chart', args: { year: 2026 } })
  const view = await viewOf(page)
  const heard = (name) => () => view.evaluate(`heard['${name}']`)
  const result = {
    content: [{ type: 'text', text: 'A chart' }],
    structuredContent: { bars: [3, 4111] },
  }
  expect([await heard('tool-input')(), await heard('tool-result')()]).toEqual([
    { arguments: { year: 2026 } },
    result,
  ])
  expect(await view.evaluate('host.hostContext')).toMatchObject({
    theme: 'light',
    styles: { variables: { '--color-background-primary': 'rgb(255, 255, 255)' } },
  })
  await page.emulateMedia({ colorScheme: 'dark' })
  await expect.poll(heard('host-context-changed')).toMatchObject({ theme: 'dark' })

  const box = () => page.locator('iframe').boundingBox()
  await view.evaluate(`tell('ui/notifications/size-changed', { height: 123 })`)
  await expect.poll(box).toMatchObject({ height: 123 })
  await view.evaluate(
    `act = () => ask('ui/request-display-mode', { mode: 'fullscreen' }).then((reply) => (self.reply = reply)); 0`,
  )
  await view.getByRole('button').click()
  await expect.poll(box).toMatchObject({ x: 0, width: 600 })
  expect((await box()).height).toBeGreaterThan(640)
  await expect.poll(() => view.evaluate('self.reply')).toEqual({ mode: 'fullscreen' })
  await button(page, 'Exit full screen').click()
  await expect.poll(heard('host-context-changed')).toMatchObject({ displayMode: 'inline' })
  await expectAccessible(page)

  await page.reload()
  expect(await (await viewOf(page)).evaluate(`heard['tool-result']`)).toEqual(result)
  expect(crm.calls).toHaveLength(1)
})

test("a view reads with the page's metadata, writes only with approval, and stops when the record changes", async () => {
  const page = await open({ call: 'crm__chart' })
  const view = await viewOf(page)
  const read = await callTool(view, 'refresh', { _meta: { record: 'record-2' } })
  expect([read.content[0].text, crm.calls[1].metadata]).toEqual([
    'Fresh 4111',
    { record: 'record-1' },
  ])
  expect(await request(view, 'resources/read', { uri: 'data://rows' })).toEqual({
    contents: [{ uri: 'data://rows', mimeType: 'text/csv', text: 'a,b' }],
  })
  expect(await callTool(view, 'model_only')).toMatchObject({ isError: true })

  const [declined, approved] = [callTool(view, 'resolve'), callTool(view, 'resolve')]
  await button(page, 'Decline').click()
  await Promise.race([declined, approved])
  expect(crm.calls).toHaveLength(2)
  await button(page, 'Approve').click()
  const texts = (await Promise.all([declined, approved])).map(({ content }) => content[0].text)
  expect(texts.toSorted()).toEqual([expect.stringContaining('declined'), 'Resolved'])
  expect(await transcript(page)).toMatch(/Resolve\s+Declined\s+Resolve\s+Done/)
  expect(JSON.stringify(await view.evaluate('all'))).not.toMatch(/record-1|token-1|scope/)

  await page.evaluate(`chat.initialize({ metadata: { mcp__record: 'record-2' } })`)
  expect(await callTool(view, 'refresh')).toEqual({
    refused: expect.stringContaining('metadata_changed'),
  })
  await shows(page, 'The page has changed since this view was shown')
  expect([crm.calls.length, stack.model.requests.length]).toEqual([3, 2])
})

test('a link waits for a click, and a message in the composer', async () => {
  const page = await open({ call: 'crm__chart' }, { persist: false })
  const view = await viewOf(page)
  const link = (host) => page.getByRole('link', { name: `Open ${host}` })
  expect(await request(view, 'ui/open-link', { url: 'javascript:alert(1)' })).toEqual({
    isError: true,
  })
  await view.getByRole('link').click()
  await link('docs.test').waitFor()
  await request(view, 'ui/open-link', { url: `${declared.url}/linked` })
  expect(page.context().pages()).toHaveLength(1)
  await link(new URL(declared.url).host).click()
  await expect.poll(() => declared.paths).toContain('/linked')

  await field(page).fill('Mine')
  for (const text of ['First', 'Second'])
    await request(view, 'ui/message', { role: 'user', content: [{ type: 'text', text }] })
  expect(await field(page).inputValue()).toBe('Mine\nSecond')

  // This chat is not stored.
  expect(await callTool(view, 'refresh')).toHaveProperty('refused')
  await shows(page, 'only displays')
  expect([crm.calls.length, stack.model.requests.length]).toEqual([1, 2])
})

test("a view has no origin even on the Worker's own page, and reaches only the hosts that it declares", async () => {
  stack.model.script = steps({ call: 'crm__chart' }, 'There.')
  // Not `visit()`, which fails a test at any breach of a CSP.
  const context = closeAfterwards(await (await newPage()).context().browser().newContext())
  context.setDefaultTimeout(10_000)
  const page = await context.newPage()
  const body =
    '<!doctype html><script src="/widget.js"></script><backchannel-chat></backchannel-chat>'
  await page.route('**/page', (route) => route.fulfill({ contentType: 'text/html', body }))
  await page.goto(`${stack.url}/page`)
  await ask(page, 'Show it')
  const view = await viewOf(page)
  const attempt = (code) => view.evaluate(`(async () => ${code})().then(String, () => 'blocked')`)

  expect([await view.evaluate('origin'), await view.parentFrame().evaluate('origin')]).toEqual([
    'null',
    'null',
  ])
  expect(await attempt(`(await fetch('${declared.url}')).text()`)).toBe('Hello')
  const blocked = ['top.document', 'parent.document', 'localStorage', 'document.cookie']
  for (const code of [...blocked, `fetch('${stack.url}/health')`, `fetch('${undeclared.url}')`])
    expect(await attempt(code), code).toBe('blocked')
  expect(await attempt(`open('${undeclared.url}')`)).toBe('null')
  await view.evaluate(`new Image().src = location = '${undeclared.url}'`)
  await shows(page, FAILED)
  expect(undeclared.paths).toEqual([])

  await page.goto(`${stack.url}/apps/sandbox`)
  expect(await page.evaluate('origin')).toBe('null')
})

test('a view that is missing, too large or silent leaves the ordinary card', async () => {
  crm.reset()
  stack.model.script = steps(
    ['missing', 'huge', 'silent'].map((name) => ({ call: `crm__${name}` })),
    'There.',
  )
  const page = await visit({ options })
  await page.clock.install()
  await ask(page, 'Show it')
  await inView(page).getByText('Hello').waitFor()
  await page.clock.fastForward(10_000)
  await expect.poll(() => page.getByText(FAILED).count(), { timeout: 10_000 }).toBe(3)
  expect([await page.locator('.bc-tool').count(), viewsOf(page)]).toEqual([3, []])
})

test('a view that floods the page or nags the user is closed, and the chat goes on', async () => {
  const page = await open({ call: 'crm__chart' })
  const floods = [
    `for (let n = 0; n < 5000; n++) tell('ui/notifications/size-changed', { height: n })`,
    `for (let n = 0; n < 200; n++) ask('ui/open-link', { url: '' })`,
  ]
  for (const flood of floods) {
    await (await viewOf(page)).evaluate(`${flood}; 0`)
    await expect.poll(() => viewsOf(page), { timeout: 10_000 }).toEqual([])
    await button(page, 'Load again').click()
  }
  const nag = `(async () => { for (;;) await ask('tools/call', { name: 'resolve' }) })(); 0`
  await (await viewOf(page)).evaluate(nag)
  for (let count = 0; count < 4; count++) {
    await button(page, 'Decline').click()
    await page.getByText('Declined').nth(count).waitFor()
  }
  await shows(page, FAILED)

  stack.model.script = () => 'Still here.'
  await say(page, 'Hello?')
  await shows(page, 'Still here.')
  expect(crm.calls).toHaveLength(1)
})

test('a chat with no app loads none of the code, and of 50 views only the near ones run', async () => {
  const page = await open({ call: 'crm__model_only' })
  const scripts = () =>
    page.evaluate(`performance.getEntriesByType('resource').map(({ name }) => name).join()`)
  expect(await scripts()).not.toMatch(/widget\/(app|bridge)/i)

  const calls = Array.from({ length: 50 }, (_, index) => ({ call: 'crm__chart', args: { index } }))
  stack.model.script = steps(calls, 'There.')
  await ask(page, 'Show all')
  const running = () =>
    Promise.all(
      viewsOf(page).map((view) =>
        view.evaluate(`heard['tool-input'].arguments.index`).catch(() => -1),
      ),
    )
  await expect.poll(running, { timeout: 10_000 }).toContain(49)
  await expect.poll(() => page.locator('iframe').count()).toBeLessThan(6)
  await page.getByRole('log').evaluate((log) => log.scrollTo(0, 0))
  await expect.poll(running, { timeout: 10_000 }).toContain(0)
  await expect.poll(running).not.toContain(49)
  expect(await scripts()).toMatch(/widget\/bridge/)
  expect(crm.reads).toHaveLength(1)
})
