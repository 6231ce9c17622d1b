import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { build } from 'esbuild'
import { renderToString } from 'react-dom/server'
import { expect, test, vi } from 'vitest'
import { ROOT } from '../../scripts/bundle-worker.ts'
import { resources, tools } from '../apps/view.ts'
import { closeAfterwards, serve, startStack, steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { createShop } from './react-app.ts'
import { ask, button, field, say, shows, startBrowser } from './site.ts'

const outDir = join(ROOT, 'node_modules/.cache/widget')
execFileSync(
  join(ROOT, 'node_modules/.bin/vite'),
  ['build', '--mode', 'react', '--outDir', outDir],
  { cwd: ROOT },
)
const library = await import(join(outDir, 'react.js'))
const stack = await startStack({
  servers: {
    crm: {
      tools: { order: {}, lookup: {}, chart: tools.chart },
      resources,
      settings: { apps: true },
    },
  },
  vars: { ALLOWED_ORIGINS: '*' },
})
const newPage = await startBrowser()

const { outputFiles } = await build({
  stdin: {
    resolveDir: import.meta.dirname,
    contents: `import { hydrateRoot } from 'react-dom/client'
      import * as library from ${JSON.stringify(join(outDir, 'react.js'))}
      import { createShop } from './react-app.ts'
      hydrateRoot(document.querySelector('main'), createShop(library, ${JSON.stringify(stack.url)}))`,
  },
  bundle: true,
  write: false,
  define: { 'process.env.NODE_ENV': '"development"' },
})
const site = await serve(({ url }, response) => {
  response.setHeader('content-security-policy', `default-src 'self' ${stack.url}`)
  response.setHeader('content-type', `text/${url === '/' ? 'html' : 'javascript'}; charset=utf-8`)
  const html = `<main>${renderToString(createShop(library, stack.url))}</main><script src="app.js"></script>`
  response.end(url === '/' ? html : outputFiles[0].text)
})
closeAfterwards(site)

/** React reports a hydration mismatch, or a misused hook, on the console. */
async function visit() {
  const page = await newPage()
  const errors = []
  page.on(
    'console',
    (line) =>
      line.type() === 'error' && !/load resource/.test(line.text()) && errors.push(line.text()),
  )
  closeAfterwards({ close: () => expect(errors).toEqual([]) })
  await page.goto(site.url)
  return page
}

test('a server renders its frame, and fetches nothing', () => {
  using fetch = vi.spyOn(globalThis, 'fetch')
  expect(renderToString(createShop(library, stack.url))).toBe('<h1>0 messages</h1><div></div>')
  expect(fetch).not.toHaveBeenCalled()
})

test("in Strict Mode it hydrates, sends once, and draws cards with the page's state and context", async () => {
  stack.model.script = steps([{ call: 'crm__order', args: { n: 3 } }, { call: 'crm__lookup' }])
  const page = await visit()
  await shows(page, 'About 7?')
  await ask(page, 'Hello')
  await button(page, 'Order 3 in EUR is done, 0 clicks').click()
  await button(page, 'Order 3 in EUR is done, 1 clicks').waitFor()
  expect(await page.locator('.bc-tool-name').allInnerTexts()).toEqual(['Lookup'])
  expect(await page.locator('h1').innerText()).toBe('5 messages')
  expect(await page.locator('.bc-panel').boundingBox()).toMatchObject({ height: 560 })
  expect(stack.servers.crm.calls.map(({ metadata }) => metadata)).toEqual([{ id: 7 }, { id: 7 }])

  await page.reload()
  await button(page, 'Order 3 in EUR is done, 0 clicks').waitFor()
})

test('an unmounted chat runs no page tool, and goes on when its record is shown again', async () => {
  const reply = heldReply('Look. ', { call: 'highlight' })
  stack.model.script = steps(reply.pieces)
  const page = await visit()
  await say(page, 'Show me')
  await shows(page, 'Look.')
  await field(page).fill('Half typed')
  await page.evaluate('showRecord(undefined)')
  await field(page).waitFor({ state: 'detached' })
  reply.finish()
  await expect.poll(() => stack.model.requests[0].state).toBe('done')
  await page.evaluate('showRecord(8)')
  await shows(page, 'About 8?')
  expect(await page.evaluate('window.ran')).toBeUndefined()

  await page.evaluate('showRecord(7)')
  await shows(page, 'Done.')
  expect([await page.evaluate('ran'), await field(page).inputValue()]).toEqual([[7], 'Half typed'])
})

test("an MCP App's view shows", async () => {
  stack.model.script = steps({ call: 'crm__chart' }, 'There.')
  const page = await visit()
  await ask(page, 'Chart it')
  const view = page.frameLocator('iframe').frameLocator('iframe')
  await expect.poll(() => view.getByRole('status').innerText(), { timeout: 10_000 }).toBe('Got it')
})
