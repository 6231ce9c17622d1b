import { execFile } from 'node:child_process'
import { cp, mkdir, readFile, symlink, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { ROOT } from '../../scripts/bundle-worker.ts'

/** A new project's commands must not take this checkout for their own. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_config_local_prefix|NODE_ENV|GIT_.*)$/.test(name),
  ),
)

export async function run(cwd: string, command: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`)
  })
  return stdout
}

/** Runs one of this checkout's tools, which spares each project installing its own. */
export function runTool(cwd: string, tool: string, ...args: string[]) {
  return run(cwd, join(ROOT, 'node_modules/.bin', tool), ...args)
}

/** The working tree as a fresh clone would have it: nothing built, nothing installed. */
async function copyCheckout(folder: string) {
  const listed = await run(
    ROOT,
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  )
  const deleted = (await run(ROOT, 'git', 'ls-files', '-z', '--deleted')).split('\0')
  const files = listed.split('\0').filter((file) => !deleted.includes(file))
  for (const file of files) await cp(join(ROOT, file), join(folder, file))
}

export async function makeTarball(folder: string) {
  await copyCheckout(folder)
  await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'))
  const output = await run(folder, 'npm', 'pack')
  return join(folder, output.trim().split('\n').at(-1))
}

export async function makeGitUrl(folder: string) {
  await copyCheckout(folder)
  await run(folder, 'git', 'init')
  await run(folder, 'git', 'add', '.')
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid']
  await run(folder, 'git', ...author, 'commit', '--no-gpg-sign', '--message', 'Copy')
  return `git+file://${folder}`
}

export function install(project: string, ...specs: string[]) {
  return run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...specs)
}

export async function writeFiles(folder: string, files: Record<string, string | object>) {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true })
    await writeFile(
      join(folder, name),
      typeof content === 'string' ? content : JSON.stringify(content),
    )
  }
}

/** The first code block of a page that begins with this text. */
export async function snippet(page: string, start: string) {
  const text = await readFile(join(ROOT, page), 'utf8')
  const blocks = Array.from(text.matchAll(/^```\w+\n(.*?)^```/gms), ([, code]) => code)
  const block = blocks.find((code) => code.startsWith(start))
  if (!block) throw new Error(`${page} has no code block that begins with ${start}`)
  return block
}
