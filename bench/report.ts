import { CONTESTANTS, PEERS, type Name } from './contestants.ts'
import { median } from './lane.ts'
import { workloadOf, type Samples } from './measure.ts'
import type { Metric, Row } from './rows/row.ts'
import type { Figures, Target } from './rows/targets.ts'

const NAMES = Object.keys(CONTESTANTS) as Name[]

function format(value: number) {
  if (Number.isNaN(value)) return '-'
  return value.toFixed(Number.isInteger(value) || value >= 1000 ? 0 : 1)
}

const printLine = (label: string, cells: string[], note = '') =>
  console.log(
    `${label.padEnd(30)}${cells.map((cell) => cell.padStart(12)).join('')}  ${note}`.trimEnd(),
  )

export function printHeading(title: string) {
  console.log()
  printLine(title, [...NAMES, '÷ best peer'], 'target')
}

function medians(samples: Samples | undefined, { of, aboveFloor }: Metric) {
  const raw = (name: Name) => median(samples?.get(name)?.map((sample) => sample[of]) ?? [])
  const figure = (name: Name) => raw(name) - (aboveFloor ? raw('floor') : 0)
  const peers = PEERS.map(figure).filter((value) => !Number.isNaN(value))
  const ours = figure('backchannel')
  const bestPeer = peers.length ? Math.min(...peers) : NaN
  const ratio = Number.isNaN(ours / bestPeer) ? '-' : (ours / bestPeer).toFixed(2)
  return {
    cells: [...NAMES.map((name) => format(figure(name))), ratio],
    figures: { ours, bestPeer, floor: figure('floor'), baseline: figure('baseline') },
  }
}

function verdict(target: Target, figures: Figures) {
  const limit = target.limit(figures)
  if (Number.isNaN(limit + figures.ours)) return `${target.text}: not measured`
  return `${target.text} (≤ ${format(limit)}): ${figures.ours <= limit ? 'met' : 'MISSED'}`
}

export function printRow(name: string, row: Row, samples: Samples, tenthSamples?: Samples) {
  console.log(`${name}: ${row.title} [${workloadOf(row).servers} servers]`)
  for (const metric of row.metrics) {
    const { cells, figures } = medians(samples, metric)
    const tenth = medians(tenthSamples, metric)
    const all = { ...figures, tenth: tenth.figures.ours }
    printLine(`  ${metric.label}`, cells, metric.targets.map((it) => verdict(it, all)).join('; '))
    if (tenthSamples) printLine('    at a tenth of the size', tenth.cells)
  }
}
