import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { build } from 'esbuild'

const FOLDER = join(import.meta.dirname, 'findings')

/** The view as one page of HTML with its script inside, so that it needs no host. */
export async function buildFindingsView(): Promise<string> {
  const [html, { outputFiles }] = await Promise.all([
    readFile(join(FOLDER, 'view.html'), 'utf8'),
    build({
      entryPoints: [join(FOLDER, 'view.ts')],
      bundle: true,
      minify: true,
      format: 'esm',
      write: false,
    }),
  ])
  return html.replace(
    '</body>',
    () => `<script type="module">${outputFiles[0]!.text}</script></body>`,
  )
}
