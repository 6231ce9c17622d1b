import { mkdir, rename, writeFile } from 'node:fs/promises'
import vue from '@vitejs/plugin-vue'
import { defineConfig, type Plugin, type UserConfig } from 'vite'

// A test runner that starts this build would otherwise leave its own value, and get a debug bundle.
process.env.NODE_ENV = 'production'

const CREDITS = '/*! Backchannel, built on Vue, marked and eventsource-parser. All MIT licensed. */'
const withVueInside = { 'process.env.NODE_ENV': '"production"' }

/** One build for each `--mode`. */
const builds: Record<string, UserConfig> = {
  script: {
    define: withVueInside,
    plugins: [exportAsString('dist/widget-script.js')],
    build: {
      write: false,
      lib: { entry: 'src/ui/element.ts', formats: ['iife'], name: 'Backchannel' },
    },
  },
  element: {
    define: withVueInside,
    build: { lib: { entry: 'src/ui/element.ts', formats: ['es'], fileName: 'element' } },
  },
  client: {
    build: {
      lib: { entry: 'src/client/index.ts', formats: ['es'], fileName: 'client' },
      minify: false,
    },
  },
  vue: {
    build: {
      lib: { entry: 'src/ui/vue.ts', formats: ['es'], fileName: 'vue' },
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
      onlyLexerOfMarked(),
      config.plugins,
    ],
    build: {
      emptyOutDir: false,
      cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
      rolldownOptions: { external: mode === 'vue' ? ['vue'] : [], output: { postBanner: CREDITS } },
      ...config.build,
    },
  }
})

/** Writes the bundle as a module that exports its text, for the Worker to serve. */
function exportAsString(path: string): Plugin {
  return {
    name: 'export-as-string',
    async generateBundle(_options, bundle) {
      const script = Object.values(bundle).find((file) => file.type === 'chunk')?.code
      // Renamed into place, so that a Worker build running beside this one never reads half a file.
      const draft = `${path}.${process.pid}`
      await mkdir('dist', { recursive: true })
      await writeFile(draft, `export default ${JSON.stringify(script)}\n`)
      await rename(draft, path)
    },
  }
}

/**
 * The widget uses marked's lexer, and never its HTML renderer. But marked's module ends by setting
 * up a default instance, which keeps all of it in a bundle. This cuts that ending off.
 */
function onlyLexerOfMarked(): Plugin {
  return {
    name: 'only-lexer-of-marked',
    transform: {
      filter: { id: /marked\.esm\.js$/ },
      handler(code) {
        const exported = (name: string) => new RegExp(`(\\w+|\\$) as ${name}\\b`).exec(code) ?? []
        const ending = code.search(new RegExp(`var \\w+=new ${exported('Marked')[1]};`))
        if (ending < 0) this.error('marked has changed its layout, so this plugin must change too.')
        return `${code.slice(0, ending)}export{${exported('Lexer')[0]},${exported('Tokenizer')[0]}}`
      },
    },
  }
}
