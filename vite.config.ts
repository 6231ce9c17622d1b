import { mkdir, rename, writeFile } from 'node:fs/promises'
import vue from '@vitejs/plugin-vue'
import { defineConfig, type Plugin, type UserConfig } from 'vite'

// A test runner that starts this build would otherwise leave its own value, and get a debug bundle.
process.env.NODE_ENV = 'production'

const CREDITS = '/*! Backchannel, with Vue, marked and eventsource-parser. All MIT licensed. */'
const withVueInside = { 'process.env.NODE_ENV': '"production"' }

/** One build for each `--mode`. */
const builds: Record<string, UserConfig> = {
  script: {
    define: withVueInside,
    plugins: [exportAsString('dist/widget-script.js')],
    build: {
      write: false,
      lib: { entry: 'src/widget/element.ts', formats: ['iife'], name: 'Backchannel' },
    },
  },
  element: {
    define: withVueInside,
    build: { lib: { entry: 'src/widget/element.ts', formats: ['es'], fileName: 'element' } },
  },
  vue: {
    build: {
      lib: { entry: 'src/widget/vue.ts', formats: ['es'], fileName: 'vue' },
      rolldownOptions: { external: ['vue'] },
      minify: false,
      cssMinify: true,
    },
  },
}

export default defineConfig(({ mode }) => {
  const config = builds[mode]
  if (!config) throw new Error(`Pass --mode with one of: ${Object.keys(builds).join(', ')}`)
  return {
    ...config,
    logLevel: 'warn',
    plugins: [
      vue({
        features: { optionsAPI: false },
        // Hoisted markup would be inserted as HTML text, which Trusted Types forbid.
        template: { compilerOptions: { hoistStatic: false } },
      }),
      keepOnlyMarkedLexer(),
      config.plugins,
    ],
    build: {
      emptyOutDir: false,
      cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
      ...config.build,
    },
  }
})

/** marked ends by making a default instance, which keeps its unused HTML renderer in a bundle. */
function keepOnlyMarkedLexer(): Plugin {
  return {
    name: 'keep-only-marked-lexer',
    transform: {
      filter: { id: /marked\.esm\.js$/ },
      handler(code) {
        const [, lexer] = code.match(/(\w+) as Lexer\b/) ?? []
        const [, instanceClass] = code.match(/(\w+) as Marked\b/) ?? []
        const end = code.search(new RegExp(`var \\w+=new ${instanceClass};`))
        return end < 0 ? code : `${code.slice(0, end)}export { ${lexer} as Lexer }`
      },
    },
  }
}

/** Writes the bundle as a module that exports its text, for the Worker to serve. */
function exportAsString(path: string): Plugin {
  return {
    name: 'export-as-string',
    async generateBundle(_options, bundle) {
      const script = Object.values(bundle).find((file) => file.type === 'chunk')?.code
      // Renamed into place, so that a Worker build running beside this one never reads half a file.
      const draft = `${path}.${process.pid}`
      await mkdir('dist', { recursive: true })
      await writeFile(draft, `export default ${JSON.stringify(CREDITS + script)}\n`)
      await rename(draft, path)
    },
  }
}
