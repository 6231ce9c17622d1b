import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import vue from '@vitejs/plugin-vue'
import { build, preview } from 'vite'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { createTestHarness } from 'wrangler'
import { ROOT } from '../../scripts/bundle-worker.ts'
import { launchBrowser } from '../support/browser.ts'
import {
  closeAfterwards,
  createClient,
  startMcpServer,
  startModel,
  steps,
} from '../support/index.ts'
import { testGuide } from './guide.ts'
import { install, makeGitUrl, makeTarball, run, runTool, snippet, writeFiles } from './project.ts'

const INSTALL_MS = 600_000

const scratch = mkdtempSync(join(tmpdir(), 'backchannel-package-'))
afterAll(() => rmSync(scratch, { recursive: true }), INSTALL_MS)

const compilerOptions = {
  strict: true,
  module: 'preserve',
  target: 'es2024',
  noEmit: true,
  skipLibCheck: true,
}

const PAGE = `<div id="app"></div>
<script type="module">
  import { createApp } from 'vue'
  import Assistant from './src/Assistant.vue'
  const url = new URLSearchParams(location.search).get('worker')
  createApp(Assistant, { url, assessmentId: '123' }).mount('#app')
</script>`

const REACT_PAGE = `<div id="app"></div>
<script type="module">
  import { createElement, StrictMode } from 'react'
  import { createRoot } from 'react-dom/client'
  import { Assistant } from './src/Assistant.tsx'
  const url = new URLSearchParams(location.search).get('worker')
  const assistant = createElement(Assistant, { url, assessmentId: '123' })
  createRoot(document.querySelector('#app')).render(createElement(StrictMode, null, assistant))
</script>`

/** Each line fails to compile if the types have decayed to `any`. */
const WORKER_TYPES = `import { createApp } from 'backchannel'
import { encodeMetadata } from 'backchannel/metadata'
// @ts-expect-error
createApp({ limits: { steps: 'many' } })
// @ts-expect-error
createApp({ requestMeta: (request) => ({ name: request.nothing }) })
// @ts-expect-error
encodeMetadata(1)`

const PAGE_TYPES = `import 'backchannel/element'
import { createChatClient } from 'backchannel/client'
import { ChatWidget, useChatService } from 'backchannel/vue'
// @ts-expect-error
export const isLost = createChatClient().getSnapshot().error?.code === 'no_such_code'
// @ts-expect-error
useChatService().initialize({ persist: 'no' })
// @ts-expect-error
document.createElement('backchannel-chat').initialize({ persist: 'no' })
// @ts-expect-error
export const theme: InstanceType<typeof ChatWidget>['theme'] = 'blue'`

const REACT_TYPES = `import 'backchannel/element'
import { ChatWidget } from 'backchannel/react'
export const card = <ChatWidget renderTool={(call) => call.state === 'done' && <b>{call.name}</b>} />
export const element = <backchannel-chat launcher suggestions={['Hello']} />
// @ts-expect-error
export const blue = <ChatWidget theme="blue" />
// @ts-expect-error
document.createElement('backchannel-chat').service.messages.value.nothing`

describe.each([
  ['a tarball', makeTarball],
  ['a git URL', makeGitUrl],
])('a new project that installs from %s', (_, makeSource) => {
  const project = mkdtempSync(join(scratch, 'project-'))
  let hadVue: boolean
  let statusWithoutVue: string

  beforeAll(async () => {
    const workersTypes = join(ROOT, 'node_modules/@cloudflare/workers-types/index.d.ts')
    await writeFiles(project, {
      'package.json': { private: true, type: 'module' },
      'wrangler.toml': await snippet('docs/guide.md', 'name = '),
      'src/worker.ts': await snippet('README.md', '// src/worker.ts'),
      'src/guide-worker.ts': await snippet('docs/guide.md', '// src/worker.ts, with a tool'),
      'src/worker-types.ts': WORKER_TYPES,
      'tsconfig.json': {
        compilerOptions: { ...compilerOptions, lib: ['es2024'] },
        files: ['src/worker.ts', 'src/guide-worker.ts', 'src/worker-types.ts', workersTypes],
      },
      'index.html': PAGE,
      'src/Assistant.vue': await snippet('README.md', '<!-- src/Assistant.vue'),
      'src/page-types.ts': PAGE_TYPES,
      'react.html': REACT_PAGE,
      'src/Assistant.tsx': await snippet('README.md', '// src/Assistant.tsx'),
      'src/react-types.tsx': REACT_TYPES,
      'tsconfig.react.json': {
        compilerOptions: { ...compilerOptions, jsx: 'react-jsx' },
        files: ['src/Assistant.tsx', 'src/react-types.tsx'],
      },
      'tsconfig.page.json': { compilerOptions, files: ['src/Assistant.vue', 'src/page-types.ts'] },
    })
    await install(project, await makeSource(mkdtempSync(join(scratch, 'source-'))))
    hadVue = existsSync(join(project, 'node_modules/vue'))
    const script = `import { createChatClient } from 'backchannel/client'
      console.log(createChatClient().getSnapshot().status)`
    statusWithoutVue = await run(project, 'node', '--input-type=module', '--eval', script)
    await install(project, 'vue', 'react', 'react-dom', '@types/react')
  }, INSTALL_MS)

  test('needs no Vue for a Worker or the client, and passes publint', async () => {
    expect([hadVue, statusWithoutVue]).toEqual([false, 'idle\n'])
    const report = await runTool(
      project,
      'publint',
      'node_modules/backchannel',
      '--strict',
      '--pack',
      'false',
    )
    expect(report).toContain('All good')
  })

  test('resolves the types of every entry', async () => {
    expect(await runTool(project, 'tsc')).toBe('')
    expect(await runTool(project, 'vue-tsc', '-p', 'tsconfig.page.json')).toBe('')
    const filesForReact = await runTool(project, 'tsc', '-p', 'tsconfig.react.json', '--listFiles')
    expect(filesForReact).toContain('ui/react.d.ts')
    expect(filesForReact).not.toMatch(/node_modules\/@?vue\//)
  }, 90_000)

  test('imports the metadata module and the widget in plain Node', async () => {
    const script = `import { encodeMetadata } from 'backchannel/metadata'
      import { useChatService } from 'backchannel/vue'
      console.log(encodeMetadata({ mcp__id: '7' })[0].value, useChatService().status.value)`
    expect(await run(project, 'node', '--input-type=module', '--eval', script)).toBe('"7" idle\n')
  })

  test.each([
    ['vue', 'index.html', /^@?vue$/],
    ['react', 'react.html', /^(react|react-dom|scheduler)$/],
  ])(
    "runs the README's Worker and %s app, with no other code in the browser",
    async (framework, html, own) => {
      const model = closeAfterwards(
        await startModel(steps({ call: 'records__lookup' }, 'All is well.')),
      )
      const records = closeAfterwards(await startMcpServer())

      const site = { root: project, configFile: false, logLevel: 'silent', plugins: [vue()] }
      const { output } = await build({
        ...site,
        build: { rolldownOptions: { input: join(project, html) } },
      })
      const page = await preview({ ...site, preview: { host: '127.0.0.1', port: 0 } })
      onTestFinished(() => page.close())
      const pageUrl = page.resolvedUrls.local[0]
      const modules = output.filter((file) => file.isEntry).flatMap((file) => file.moduleIds ?? [])
      const packages = modules.flatMap(
        (id) => id.match(/node_modules\/(backchannel\/.*|[^/]+)/)?.[1] ?? [],
      )
      expect(new Set(packages.filter((name) => !own.test(name)))).toEqual(
        new Set([`backchannel/dist/${framework}.js`]),
      )
      expect(
        readFileSync(join(project, `node_modules/backchannel/dist/${framework}.js`), 'utf8'),
      ).not.toMatch(/MODEL_API_KEY|cloudflare:workers|tools\/call/)

      const vars = {
        AUTH: 'none',
        MODEL: 'scripted',
        MODEL_BASE_URL: model.url,
        MCP_SERVERS: { records: { url: records.url } },
        ALLOWED_ORIGINS: pageUrl,
      }
      const worker = closeAfterwards(
        createTestHarness({ workers: [{ configPath: join(project, 'wrangler.toml'), vars }] }),
      )
      const { origin } = (await worker.listen()).url
      expect(await (await createClient(origin).request('/widget.js')).text()).toContain(
        'backchannel-chat',
      )

      const browser = closeAfterwards(await launchBrowser())
      const tab = await browser.newPage()
      await tab.goto(`${pageUrl}${html}?worker=${origin}`)
      await tab.getByRole('textbox').fill('How is it going?')
      await tab.keyboard.press('Enter')
      await tab.getByText('All is well.').first().waitFor()
      expect(records.calls.map((call) => call.metadata)).toEqual([
        { assessmentId: '123', calledAt: expect.any(String) },
      ])
    },
    90_000,
  )

  // Once is enough, as both sources give the same files.
  if (makeSource === makeTarball) describe('the guide', () => testGuide(join(project, 'guide')))
})
