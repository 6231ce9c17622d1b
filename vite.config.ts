import { mkdir, rename, writeFile } from 'node:fs/promises'
import vue from '@vitejs/plugin-vue'
import { defineConfig, type Plugin, type UserConfig } from 'vite'

// A test runner that starts this build would otherwise leave its own value, and get a debug bundle.
process.env.NODE_ENV = 'production'

const withVueInside = {
  'process.env.NODE_ENV': '"production"',
  __VUE_OPTIONS_API__: 'false',
}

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
}

export default defineConfig(({ mode }) => {
  const build = builds[mode]
  if (!build) throw new Error(`Pass --mode with one of: ${Object.keys(builds).join(', ')}`)
  return { ...build, logLevel: 'warn', plugins: [vue(), build.plugins] }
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
