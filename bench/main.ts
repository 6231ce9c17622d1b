import { spawnSync } from 'node:child_process'
import { cpus } from 'node:os'
import { join } from 'node:path'
import type { Name } from './contestants.ts'
import { installPeers } from './install.ts'
import { measure } from './measure.ts'
import { readOptions, SCRIPTS } from './options.ts'
import { profile } from './profile.ts'
import { printHeading, printRow } from './report.ts'
import { SECTIONS } from './rows/index.ts'
import type { Row } from './rows/row.ts'

const options = readOptions()
const here = (file: string) => join(import.meta.dirname, file)

async function runRow(name: string, row: Row) {
  if (options.profile) return profile(name, row)
  const entered: Name[] = ['backchannel', ...row.against]
  const names = entered.filter((it) => options.contestants.includes(it))
  const tenth = row.tenth && (await measure(row, names, row.tenth))
  printRow(name, row, await measure(row, names), tenth)
}

async function runSection(title: string, rows: Record<string, Row>) {
  const chosen = Object.entries(rows).filter(([name]) => options.rows.includes(name))
  if (chosen.length && !options.profile) printHeading(title)
  for (const [name, row] of chosen) {
    try {
      await runRow(name, { ...row, samples: options.samples ?? row.samples })
    } catch (error) {
      console.error(`${name}: FAILED`, error)
      process.exitCode = 1
    }
  }
}

if (process.platform !== 'linux') {
  console.error('The benchmark needs Linux: it reads CPU time from /proc.')
  process.exit(1)
}
// An ordinary exit also stops each workerd and removes its files.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

installPeers()
console.log(`Medians on ${cpus().length} × ${cpus()[0]?.model}. Lower is better.`)
for (const [title, rows] of Object.entries(SECTIONS)) await runSection(title, rows)
for (const script of SCRIPTS.filter((name) => options.rows.includes(name))) {
  console.log()
  const { status } = spawnSync(process.execPath, [here(`${script}.ts`)], { stdio: 'inherit' })
  if (status !== 0) process.exitCode = 1
}
