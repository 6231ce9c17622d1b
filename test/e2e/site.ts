import axe from 'axe-core'
import type { Page } from 'playwright-core'
import { expect } from 'vitest'
import { launchBrowser } from '../support/browser.ts'
import { closeAfterwards, serve, startStack } from '../support/index.ts'

/** Opens pages that fail their test on an uncaught error or a breach of their CSP. */
export async function startBrowser() {
  const browser = closeAfterwards(await launchBrowser())
  return async function newPage(options = {}) {
    const defaults = { viewport: { width: 600, height: 700 }, reducedMotion: 'reduce' } as const
    const context = await browser.newContext({ ...defaults, ...options })
    const faults: string[] = []
    context.setDefaultTimeout(10_000)
    context.on('weberror', (fault) => faults.push(String(fault.error())))
    context.on('console', (line) => {
      if (/Content Security Policy|Trusted ?Type|Vue warn/i.test(line.text()))
        faults.push(line.text())
    })
    closeAfterwards({ close: () => context.close().then(() => expect(faults).toEqual([])) })
    return context.newPage()
  }
}

/**
 * A Worker, and a site of another origin that has the element in it under a strict CSP.
 * The page's `chat` is the element.
 */
export async function startSite(stackOptions = {}) {
  const site = await serve((request, response) => {
    const query = new URL(request.url, site.url).searchParams
    const policy = [
      `default-src 'none'; script-src 'self' ${stack.url}; connect-src ${stack.url}; img-src data:`,
      `frame-src ${stack.url}/apps/sandbox`,
      `style-src 'self'; require-trusted-types-for 'script'; trusted-types vue`,
    ]
    response.setHeader('content-security-policy', policy.join('; '))
    const [type, body] = query.has('css')
      ? ['text/css', query.get('css')]
      : query.has('js')
        ? ['text/javascript', query.get('js')]
        : ['text/html', pageFor(query)]
    response.setHeader('content-type', `${type}; charset=utf-8`).end(body)
  })
  closeAfterwards(site)

  const pageFor = (query: URLSearchParams) => `<!doctype html>
    <html lang="en"><title>Shop</title><link rel="icon" href="data:,">
    <meta name="viewport" content="width=device-width">
    <link rel="stylesheet" href="/?${new URLSearchParams({ css: query.get('style') })}">
    <main><h1>Shop</h1><backchannel-chat id="chat" ${query.get('attributes')}></backchannel-chat></main>
    <script src="${stack.url}/widget.js"></script>
    <script src="/?${new URLSearchParams({ js: query.get('script') })}"></script>`

  const [stack, newPage] = await Promise.all([
    startStack({ ...stackOptions, vars: { ALLOWED_ORIGINS: '*', ...stackOptions.vars } }),
    startBrowser(),
  ])

  /** `options` go to `initialize()` on each load. */
  function address({ options, attributes = '', style = '', host = '127.0.0.1' } = {}) {
    const script = options ? `chat.initialize(${JSON.stringify(options)})` : ''
    const query = new URLSearchParams({ attributes, style, script })
    return `http://${host}:${new URL(site.url).port}/?${query}`
  }

  async function visit(setup = {}, browserOptions = {}) {
    const page = await newPage(browserOptions)
    await page.goto(address(setup))
    return page
  }

  return { stack, address, newPage, visit }
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true })
export const field = (page: Page) => page.getByRole('textbox', { name: 'Message' })
export const transcript = (page: Page) => page.getByRole('log').innerText()

export const shows = (page: Page, text: string) =>
  expect.poll(() => transcript(page), { timeout: 10_000 }).toContain(text)

export async function say(page: Page, text: string) {
  await field(page).fill(text)
  await field(page).press('Enter')
}

/** The widths of the pictures, which are 0 until decoded. Poll it. */
export const imageWidths = (page: Page) =>
  page.getByRole('img').evaluateAll((all) => all.map((image) => image.naturalWidth))

/**
 * Waits until every answer is drawn as Markdown, and not as the plain text that stands in while
 * that code is slow to come. Math, highlighting, pictures and views come later still.
 */
export const drawn = (page: Page) =>
  page
    .locator('.bc :is([aria-busy=true], div.bc-plain:not(.bc-bubble))')
    .first()
    .waitFor({ state: 'detached' })

/** Says something, and waits for the turn to end. */
export async function takeTurn(page: Page, text: string) {
  await say(page, text)
  await page.locator('.bc-bubble', { hasText: text }).waitFor()
  await button(page, 'Try again').waitFor()
}

/** Takes a turn, and waits for its answer to be drawn. */
export async function ask(page: Page, text: string) {
  await takeTurn(page, text)
  await drawn(page)
}

export async function expectAccessible(page: Page) {
  await page.evaluate(axe.source)
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme })
    const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })')
    expect(
      violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    ).toEqual([])
  }
}
