import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, test, vi } from 'vitest'
import { renderToString } from 'vue/server-renderer'
import { ROOT } from '../../scripts/bundle-worker.ts'
import { closeAfterwards, serve, startStack, steps } from '../support/index.ts'
import { ask, startBrowser, transcript } from './site.ts'
import { createShop } from './vue-app.ts'

const outDir = join(ROOT, 'node_modules/.cache/widget')
for (const mode of ['vue', 'element'])
  execFileSync(
    join(ROOT, 'node_modules/.bin/vite'),
    ['build', '--mode', mode, '--outDir', outDir],
    { cwd: ROOT },
  )
const library = await import(join(outDir, 'vue.js'))
const stack = await startStack({
  servers: { crm: { tools: { order: {}, lookup: {} } } },
  vars: { ALLOWED_ORIGINS: '*' },
})
const newPage = await startBrowser()

test('a server can import and render it, fetches nothing, and shares nothing', async () => {
  using fetch = vi.spyOn(globalThis, 'fetch')
  const render = (threadId) => renderToString(createShop(library, { url: stack.url, threadId }))
  expect(await render('first-request')).toContain('class="bc"')
  expect(library.useChatService().threadId.value).not.toBe('first-request')
  expect(await import(join(outDir, 'element.js'))).toHaveProperty('BackchannelChat')
  expect(fetch).not.toHaveBeenCalled()
})

test('in the browser it hydrates, comes styled, shares one service, and takes a tool slot', async () => {
  const options = { url: stack.url, metadata: { mcp__id: 7 } }
  const { outputFiles } = await build({
    stdin: {
      resolveDir: import.meta.dirname,
      contents: `import * as library from ${JSON.stringify(join(outDir, 'vue.js'))}
        import { createShop } from './vue-app.ts'
        createShop(library, ${JSON.stringify(options)}).mount('main')`,
    },
    bundle: true,
    write: false,
  })
  const html = await renderToString(createShop(library, options))
  const site = await serve(({ url }, response) => {
    response.setHeader('content-security-policy', `default-src 'self' ${stack.url}`)
    response.setHeader('content-type', `text/${url === '/' ? 'html' : 'javascript'}; charset=utf-8`)
    response.end(
      url === '/' ? `<main>${html}</main><script src="app.js"></script>` : outputFiles[0].text,
    )
  })
  stack.model.script = steps([{ call: 'crm__order', args: { n: 3 } }, { call: 'crm__lookup' }])
  const page = await newPage()
  await page.goto(closeAfterwards(site).url)
  await ask(page, 'Hello')
  expect(await transcript(page)).toMatch(/Order 3 is done\s+Lookup\s+Done/)
  expect(await page.locator('h1').innerText()).toBe('5 messages')
  expect(await page.locator('.bc-panel').boundingBox()).toMatchObject({ height: 560 })
  // Tailwind's classes are in a layer.
  await page.evaluate(`const sheet = new CSSStyleSheet()
    sheet.replaceSync('@layer utilities { main { height: 300px } main > div { height: 100% } }')
    document.adoptedStyleSheets.unshift(sheet)`)
  expect(await page.locator('.bc-panel').boundingBox()).toMatchObject({ height: 300 })
  expect(stack.servers.crm.calls[0].metadata).toEqual({ id: 7 })
})
