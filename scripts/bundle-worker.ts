import { execSync } from 'node:child_process'
import { globSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { build, type Plugin } from 'esbuild'

export const ROOT = resolve(import.meta.dirname, '..')

/** Bundles a Worker with wrangler's esbuild settings, unminified so that stack traces read well. */
export async function bundleWorker(entry: string, plugins: Plugin[] = []): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: ROOT,
    bundle: true,
    write: false,
    format: 'esm',
    target: 'es2024',
    keepNames: true,
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
    define: { 'process.env.NODE_ENV': '"production"' },
    logLevel: 'silent',
    plugins,
  })
  return outputFiles.map((file) => file.text).join('')
}

/** The Worker embeds `/widget.js`, so wrangler.toml's build step has to come before a bundle. */
export function buildWidgetIfStale(): void {
  const changedAt = (file: string) =>
    statSync(join(ROOT, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
  const sources = globSync(
    [
      'src/{client,ui,protocol,metadata}/**',
      'vite.config.ts',
      'scripts/widget-script.ts',
      'package-lock.json',
    ],
    { cwd: ROOT },
  )
  if (changedAt('dist/widget-script.js') > Math.max(...sources.map(changedAt))) return
  execSync('npm run build:widget', { cwd: ROOT, stdio: 'pipe' })
}
