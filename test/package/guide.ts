import { spawn } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest'
import { createTestHarness } from 'wrangler'
import { bearer, expectRefusal, sign } from '../http/tokens.ts'
import { launchBrowser } from '../support/browser.ts'
import { closeAfterwards, createClient, serve, startModel, steps } from '../support/index.ts'
import { run, snippet, writeFiles } from './project.ts'

const NOT_FOUND = expect.stringContaining('No ticket is open')

const block = (start: string) => snippet('docs/guide.md', start)

/**
 * Follows docs/guide.md in a folder where the package is installed. Its files are taken as they
 * stand, but for their addresses. Wrangler's test harness stands in for `wrangler dev`.
 */
export function testGuide(folder: string) {
  let model
  let config: string

  async function startWorker(vars = {}) {
    const configPath = join(folder, 'wrangler.toml')
    const harness = createTestHarness({
      workers: [{ configPath, vars: { MODEL_BASE_URL: model.url, ...vars } }],
    })
    return { url: (await harness.listen()).url.origin, close: () => harness.close() }
  }

  beforeAll(async () => {
    model = await startModel(steps({ call: 'get_ticket' }, 'All is well.'))
    config = `${await block('name = ')}\n${await block('[vars]')}`
    await writeFiles(folder, {
      'src/worker.ts': await block('// src/worker.ts\n'),
      'wrangler.toml': config,
    })
    await run(folder, 'sh', '-c', await block("echo 'MODEL_API_KEY"))
  })
  beforeEach(() => model.reset())
  afterAll(() => model.close())

  test('answers the first request, with the key in .dev.vars', async () => {
    model.script = steps('Hello to you.')
    const worker = closeAfterwards(await startWorker({ AUTH: 'none' }))
    const [, body] = /-d '(.*)'/s.exec(await block('curl -N'))
    const answer = await createClient(worker.url).run({ body })
    expect(answer).toMatchObject({ ending: 'success', text: 'Hello to you.' })
    expect(model.requests[0].headers.authorization).toBe('Bearer your-key')
  })

  describe('with sign-in and a tool', () => {
    let worker
    let backend
    let pageUrl: string
    let token: string

    const mintToken = async () => (await fetch(`${pageUrl}/chat-token`)).text()
    const clientWith = (jwt?: string) => ({
      ...createClient(worker.url, jwt ? bearer(jwt) : {}),
      upstreamRequests: () => model.requests,
    })

    beforeAll(async () => {
      const spare = await serve(() => {})
      await spare.close()
      pageUrl = spare.url
      const withPort = (text: string) => text.replace('3000', new URL(pageUrl).port)

      await run(folder, 'sh', '-c', await block('echo "CHAT_SECRET'))
      await writeFiles(folder, {
        'wrangler.toml': `${withPort(config)}\n${await block('[vars.AUTH]')}`,
        'backend.mjs': withPort(await block('// backend.mjs')),
        'src/worker.ts': await block('// src/worker.ts, with a tool'),
      })
      backend = spawn(process.execPath, ['--env-file=.dev.vars', 'backend.mjs'], {
        cwd: folder,
        stdio: 'inherit',
      })
      worker = await startWorker()
      const page = await block('<!-- index.html')
      await writeFiles(folder, { 'index.html': page.replace('http://localhost:8787', worker.url) })
      token = await vi.waitFor(mintToken, 10_000)
    })
    afterAll(async () => {
      backend?.kill()
      await worker?.close()
    })

    test('refuses a request with no token, or with one of another secret', async () => {
      const forged = await sign({ aud: 'chat', org_id: 'acme' })
      for (const client of [clientWith(), clientWith(forged)])
        await expectRefusal(client, {}, { status: 401, code: 'unauthorized' })
    })

    test("gives the tool the page's ticket and the tenant, and the model neither", async () => {
      const tab = await closeAfterwards(await launchBrowser()).newPage()
      await tab.goto(pageUrl)
      await tab.getByRole('textbox').fill('What is this ticket about?')
      await tab.keyboard.press('Enter')
      await tab.getByText('All is well.').first().waitFor()

      expect(model.requests.map(({ toolResults }) => toolResults)).toEqual([
        [],
        ['{"title":"Invoices arrive twice","status":"open"}'],
      ])
      expect(JSON.stringify(model.requests)).not.toMatch(/acme|T-1042/)
    })

    test('finds a ticket only with a token of its tenant', async () => {
      const { CHAT_SECRET } = parseEnv(await readFile(join(folder, '.dev.vars'), 'utf8'))
      const ofGlobex = await sign({ aud: 'chat', org_id: 'globex' }, CHAT_SECRET)
      const read = async (jwt: string, ticketId: string) =>
        (await clientWith(jwt).run({ metadata: { ticketId } })).results[0].content

      expect(await read(ofGlobex, 'T-2077')).toContain('The export is empty')
      expect(await read(ofGlobex, 'T-1042')).toEqual(NOT_FOUND)
      expect(await read(token, 'T-2077')).toEqual(NOT_FOUND)
      expect(JSON.stringify(model.requests)).not.toMatch(/acme|globex|T-1042|T-2077/)
    })

    test('refuses a browser that names another tenant', async () => {
      const metadata = { tenantId: 'globex', ticketId: 'T-2077' }
      await expectRefusal(clientWith(token), { metadata }, { status: 403, code: 'pin_changed' })
    })

    test('answers /status as the page shows', async () => {
      const response = await clientWith(token).request('/status')
      expect(await response.json()).toEqual(JSON.parse(await block('{ "servers"')))
    })
  })
}
