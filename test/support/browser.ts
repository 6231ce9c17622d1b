import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

// The headless shell comes first: it draws no browser window, which costs a second of CPU a page.
const NAMES = [
  'chromium-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
]

/** A name for loopback that browsers do not trust, so a page there is like any on plain HTTP. */
export const PLAIN_HTTP_HOST = 'shop.test'

export function launchBrowser() {
  return chromium.launch({
    executablePath: ensureBrowser(),
    // No other name resolves, so nothing that a test renders can reach the network.
    args: [
      `--host-resolver-rules=MAP ${PLAIN_HTTP_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
      '--no-proxy-server',
    ],
  })
}

/** The Chromium in `CHROMIUM_PATH`, on `PATH` or of Playwright, installed first if need be. */
export function ensureBrowser(): string {
  return process.env.CHROMIUM_PATH || findBrowser() || installBrowser()
}

function findBrowser(): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? []
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)))
  return [...onPath, chromium.executablePath()].find((path) => existsSync(path))
}

function installBrowser(): string {
  const run = (command: string, ...args: string[]) =>
    execFileSync(command, args, { stdio: 'inherit' })
  if (process.getuid?.() === 0 && existsSync('/etc/debian_version')) {
    run('apt-get', 'update', '-qq')
    run('apt-get', 'install', '-qq', '--no-install-recommends', 'chromium-headless-shell')
  } else {
    run('npx', 'playwright-core', 'install', '--no-shell', 'chromium')
  }
  const path = findBrowser()
  if (!path) throw new Error('Found no browser. Install Chromium, or set CHROMIUM_PATH.')
  return path
}
