import { execFileSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { join } from 'node:path'

/** Installs the packages of a folder in bench/, unless they are newer than its lockfile. */
export function installPackages(folder: string) {
  const cwd = join(import.meta.dirname, folder)
  const changedAt = (file: string) =>
    statSync(join(cwd, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return
  // No package needs its install script, and one of them reports the install.
  const args = ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']
  execFileSync('npm', args, { cwd, stdio: 'inherit' })
}

export function installPeers() {
  installPackages('.')
  installPackages('workers/cloudflare-agents')
}
