// Builds /widget.js. It must stay a classic script, which defines the element before the page's
// next script runs, and no bundler splits one of those. So the bundle is split as CommonJS. The
// script holds the files that it needs at once, and imports each other one as a wrapped module.
import { mkdir, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { minifySync, type Plugin, type Rolldown } from 'vite'

type Chunk = Rolldown.OutputChunk

/** How Rolldown writes `import()` in CommonJS. */
const DYNAMIC_IMPORT = /Promise\.resolve\(\)\.then\(\(\)=>require\((["'`])(\.\/[\w.-]+)\1\)\)/g

const wrap = ({ code }: Chunk) =>
  `(exports,require)=>{${code.replace(DYNAMIC_IMPORT, 'require.lazy("$2")')}\n}`

/** A browser may remember that an import failed, so each new try has an address of its own. */
const loader = (entry: string, factories: string, needs: object) => `((factories) => {
  'use strict'
  const needs = ${JSON.stringify(needs)}, modules = {}, failures = {}
  const script = document.currentScript?.src
  const require = (name) => {
    if (!modules[name]) factories[name]((modules[name] = {}), require)
    return modules[name]
  }
  const fetchFactory = async (name) => {
    const path = './widget' + name.slice(1) + (failures[name] ? '?retry=' + failures[name] : '')
    try {
      factories[name] ??= (await import(script ? new URL(path, script) : path)).default
    } catch (error) {
      failures[name] = (failures[name] ?? 0) + 1
      throw error
    }
  }
  require.lazy = (name) =>
    Promise.all([name, ...(needs[name] ?? [])].map(fetchFactory)).then(() => require(name))
  window.Backchannel = require('./${entry}')
})({${factories}})`

/** Writes the script and its chunks to `path`, as a module of strings for the Worker to serve. */
export function widgetScript(path: string, banner: string): Plugin {
  return {
    name: 'widget-script',
    async generateBundle(_options, bundle) {
      const all = Object.values(bundle).filter((file) => file.type === 'chunk')
      const withImports = (chunk: Chunk) => {
        const found = new Set([chunk])
        for (const { imports } of found)
          for (const name of imports) found.add(bundle[name] as Chunk)
        return [...found]
      }
      const entry = all.find(({ isEntry }) => isEntry) as Chunk
      const eager = withImports(entry)
      const lazy = all.filter((chunk) => !eager.includes(chunk))
      const key = ({ fileName }: Chunk) => `./${fileName}`

      const needs: Record<string, string[]> = {}
      for (const chunk of all) {
        const others = withImports(chunk).filter((other) => other !== chunk && lazy.includes(other))
        if (others.length > 0) needs[key(chunk)] = others.map(key)
        const code = wrap(chunk)
        const isLoaded = (name: string) => code.includes(`require.lazy("./${name}")`)
        if (!chunk.dynamicImports.every((name) => name === chunk.fileName || isLoaded(name)))
          this.error(`An import() in ${chunk.fileName} is not in the form that this plugin knows.`)
      }

      const factories = eager.map((chunk) => `"${key(chunk)}":${wrap(chunk)}`).join()
      const script = banner + minifySync('widget.js', loader(entry.fileName, factories, needs)).code
      const chunks = lazy.map((chunk) => [chunk.fileName, `${banner}export default${wrap(chunk)}`])

      // Renamed into place, so that a Worker build running beside this one never reads half a file.
      const draft = `${path}.${process.pid}`
      await mkdir(dirname(path), { recursive: true })
      await writeFile(
        draft,
        `export const script = ${JSON.stringify(script)}\n` +
          `export const chunks = new Map(${JSON.stringify(chunks)})\n`,
      )
      await rename(draft, path)
    },
  }
}
