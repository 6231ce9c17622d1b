import { readFileSync } from 'node:fs'
import { build } from 'esbuild'
import { expect, onTestFinished } from 'vitest'
import { ROOT } from '../../scripts/bundle-worker.ts'
import { launchBrowser } from '../support/browser.ts'
import { closeAfterwards, serve } from '../support/index.ts'

const DOCS = readFileSync(`${ROOT}/docs/front-ends.md`, 'utf8')
const URL_IN_DOCS = 'https://assistant.example.com/agent'

/** By the heading of the docs: the rest of an app around that section's code, which is `docs`. */
const APPS = {
  CopilotKit: 'copilotkit.app.ts',
  'assistant-ui': 'assistant-ui.app.tsx',
  'TanStack AI': 'tanstack.app.ts',
}

export const FRONT_ENDS = Object.keys(APPS)

async function bundle(name) {
  const contents = /```tsx?\n(.*?)```/s.exec(DOCS.split(`\n## ${name}\n`)[1])[1]
  const docs = {
    name: 'docs',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^docs$/ }, () => ({ path: name, namespace: 'docs' }))
      onLoad({ filter: /./, namespace: 'docs' }, () => ({
        contents,
        loader: 'tsx',
        resolveDir: ROOT,
      }))
    },
  }
  const { outputFiles } = await build({
    entryPoints: [`${import.meta.dirname}/${APPS[name]}`],
    absWorkingDir: ROOT,
    alias: { 'backchannel/metadata': './src/metadata/index.ts' },
    bundle: true,
    write: false,
    minify: true,
    globalName: 'app',
    jsx: 'automatic',
    define: {
      'process.env.NODE_ENV': '"production"',
      'process.env.COPILOTKIT_TELEMETRY_DISABLED': '"true"',
    },
    plugins: [docs],
    logLevel: 'error',
  })
  // A function, so that each test gets a new app without the cost of a new page.
  return `window.startApp = () => {${outputFiles[0].text}\nwindow.app = app}`
}

/** Opens a page for each front end, on an origin that is not the Worker's. */
export async function startPages() {
  const [browser, ...scripts] = await Promise.all([launchBrowser(), ...FRONT_ENDS.map(bundle)])
  closeAfterwards(browser)
  const site = closeAfterwards(
    await serve((_, response) => response.setHeader('content-type', 'text/html').end('<body>')),
  )
  const problems = []
  const pages = await Promise.all(
    scripts.map(async (content) => {
      const page = await browser.newPage()
      page.on('pageerror', (error) => problems.push(error.message))
      page.on('request', (request) => {
        if (new URL(request.url()).hostname !== '127.0.0.1') problems.push(request.url())
      })
      await page.goto(site.url)
      await page.addScriptTag({ content })
      return page
    }),
  )

  async function open(name, { url, token, route = 'agent' }) {
    const page = pages[FRONT_ENDS.indexOf(name)]
    onTestFinished(() => expect(problems.splice(0)).toEqual([]))
    await page.evaluate(startAnew, { from: URL_IN_DOCS, url, token, route })

    /** Calls a function of the app, and waits for the run that it starts to end. */
    async function act(action, value) {
      const response = page.waitForResponse((reply) => reply.request().method() === 'POST')
      await page.evaluate(([key, given]) => void window.app[key](given), [action, value])
      const reply = await response
      expect(reply.status(), reply.ok() ? undefined : await reply.text()).toBe(200)
      await page.waitForFunction(() => window.app.isIdle(), null, { polling: 10 })
    }
    return {
      page,
      act,
      send: (text) => act('send', text),
      decide: (approved) => act('decide', approved),
      /** All that the client would show. */
      transcript: () => page.evaluate(() => window.app.transcript()),
    }
  }
  return { origin: site.url, open }
}

/** Gives the docs' code its `token`, sends its requests to the Worker under test, and starts it. */
function startAnew({ from, url, token, route }) {
  const fetch = (window.realFetch ??= window.fetch)
  window.fetch = (target, init) => {
    if (target !== from) return fetch(target, init)
    const path = route === 'agent' ? 'agent' : `threads/${JSON.parse(init.body).threadId}/runs`
    return fetch(`${url}/${path}`, init)
  }
  window.token = token
  document.body.replaceChildren()
  window.startApp()
}
