// The widget inside pages that have a layout, a build, shortcuts and a Vue of their own.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { build as bundle } from 'esbuild'
import { build } from 'vite'
import { expect, test } from 'vitest'
import { ask, expectAccessible, field, startSite } from './site.ts'

const { visit, newPage, address } = await startSite()

test('the launcher takes no room in a flex column', async () => {
  const style = `main { display: flex; flex-direction: column; gap: 20px; height: 100vh }
    h1 { flex: 1; min-height: 0; margin: 0 }`
  const page = await visit({ style, attributes: 'launcher' })
  expect(await page.locator('h1').boundingBox()).toMatchObject({ height: 700 })
  await page.getByRole('button').click()
  expect(await page.getByRole('dialog').boundingBox()).toMatchObject({ height: 660 })
  expect(await page.locator('h1').boundingBox()).toMatchObject({ height: 700 })
})

test("typing stays in the chat, and the page's commands still work", async () => {
  const page = await visit()
  await page.evaluate(`heard = []
    for (const type of ['keydown', 'keypress', 'keyup']) document.addEventListener(type, (event) => {
      if (event.target.matches('input, textarea') || event.key === 'Control') return
      if (type !== 'keyup') event.preventDefault()
      heard.push(type + ' ' + event.key)
    })`)
  await field(page).pressSequentially('old')
  await field(page).press('Control+a')
  await field(page).pressSequentially('12/31?')
  expect(await field(page).inputValue()).toBe('12/31?')
  expect(await page.evaluate('heard')).toEqual([])
  await field(page).press('Control+k')
  await field(page).press('Escape')
  expect(await page.evaluate('heard')).toEqual(
    expect.arrayContaining(['keydown k', 'keydown Escape']),
  )
})

async function viteBuild(css) {
  const root = mkdtempSync(join(tmpdir(), 'backchannel-theme-'))
  writeFileSync(join(root, 'index.html'), '<link rel="stylesheet" href="theme.css">')
  writeFileSync(join(root, 'theme.css'), css)
  const { output } = await build({ root, logLevel: 'silent', build: { write: false } })
  rmSync(root, { recursive: true })
  return output.find(({ fileName }) => fileName.endsWith('.css')).source
}

test.each([
  [':root', ''],
  [':root', 'color-scheme: light dark'],
  ['main', 'color-scheme: dark'],
  ['backchannel-chat', 'color-scheme: light'],
])('a light-dark() theme on %s survives vite build, in a page with %j', async (where, scheme) => {
  const style = await viteBuild(`:root { ${scheme} }
    ${where} { --bc-background: light-dark(#fafafa, rgb(1 2 3)); --bc-text: #777 }
    .other backchannel-chat { --bc-background: light-dark(#eee, #111) }`)
  expect(style).not.toContain('light-dark(')
  const page = await visit({ style }, { colorScheme: 'light' })
  const background = () =>
    page.locator('.bc-panel').evaluate((panel) => getComputedStyle(panel).backgroundColor)
  expect(await background()).toBe('rgb(250, 250, 250)')
  await page.evaluate(`chat.setAttribute('theme', 'dark')`)
  await expect.poll(background).toBe('rgb(1, 2, 3)')
  await page.evaluate(`chat.removeAttribute('theme')`)
  await expect.poll(background).toBe('rgb(250, 250, 250)')
  await page.emulateMedia({ colorScheme: 'dark' })
  await expect.poll(background).toBe('rgb(1, 2, 3)')
  await page.evaluate(`document.body.className = 'other'`)
  await expect.poll(background).toBe('rgb(17, 17, 17)')
  expect(await page.evaluate('document.adoptedStyleSheets.length')).toBe(0)
})

test.each(['before', 'after'])("a page's own Vue, loaded %s it, gets its policy", async (when) => {
  const { outputFiles } = await bundle({
    stdin: {
      resolveDir: import.meta.dirname,
      contents: `import { h, render } from 'vue'
        globalThis.draw = () => render(h('b', { innerHTML: 'Our own' }), document.querySelector('h1'))`,
    },
    bundle: true,
    minify: true,
    write: false,
  })
  const page = await newPage()
  await page.route('**/widget.js', async (route) => {
    const scripts = [outputFiles[0].text, await (await route.fetch()).text()]
    const body = (when === 'before' ? scripts : scripts.toReversed()).join(';\n')
    await route.fulfill({ body, contentType: 'text/javascript; charset=utf-8' })
  })
  await page.goto(address())
  await page.evaluate('draw()')
  expect(await page.locator('h1 b').innerText()).toBe('Our own')
  await ask(page, 'Hello')
  await expectAccessible(page)
})
