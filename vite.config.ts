import vue from '@vitejs/plugin-vue'
import { defineConfig, type UserConfig } from 'vite'
import { widgetScript } from './scripts/widget-script.ts'

// A test runner that starts this build would otherwise leave its own value, and get a debug bundle.
process.env.NODE_ENV = 'production'

const CREDITS =
  '/*! Backchannel, built on Vue, marked, Temml, Sugar High, eventsource-parser and Zod (MIT), and the MCP SDKs (Apache-2.0 and MIT). */'

const withVueInside = {
  'process.env.NODE_ENV': '"production"',
  // Vue makes a Trusted Types policy on load. The widget sets no HTML and so needs none, and a page
  // may allow that policy only once, for its own Vue.
  'window.trustedTypes': 'undefined',
}

/** An entry point of the package. What it loads on first need goes in a folder of its name. */
const entryPoint = (name: string, entry: string, external: string[] = [], banner = '') => ({
  lib: { entry, formats: ['es' as const], fileName: name },
  rolldownOptions: {
    external,
    // Keeps what the entry shares with its chunks in the entry's own file.
    preserveEntrySignatures: 'allow-extension' as const,
    output: { postBanner: banner + CREDITS, chunkFileNames: `${name}/[name].js` },
  },
})

/** One build for each `--mode`. */
const builds: Record<string, UserConfig> = {
  script: {
    define: withVueInside,
    plugins: [widgetScript('dist/widget-script.js', CREDITS)],
    build: {
      write: false,
      lib: { entry: 'src/ui/element.ts', formats: ['cjs'] },
      rolldownOptions: {
        preserveEntrySignatures: 'allow-extension',
        output: { entryFileNames: 'widget.js', chunkFileNames: '[name]-[hash].js' },
      },
    },
  },
  element: { define: withVueInside, build: entryPoint('element', 'src/ui/element.ts') },
  react: {
    define: withVueInside,
    build: entryPoint('react', 'src/ui/react.ts', ['react'], "'use client';"),
  },
  client: { build: { ...entryPoint('client', 'src/client/index.ts'), minify: false } },
  vue: { build: { ...entryPoint('vue', 'src/ui/vue.ts', ['vue']), minify: false } },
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
      config.plugins,
    ],
    build: {
      emptyOutDir: false,
      cssMinify: true,
      cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
      ...config.build,
    },
  }
})
