import type { Name } from '../contestants.ts'
import type { Sample } from '../lane.ts'
import type { Workload } from '../workload.ts'
import * as target from './targets.ts'

/** One printed line of a row. */
export interface Metric {
  label: string
  of: keyof Sample
  aboveFloor?: boolean
  targets: target.Target[]
}

export interface Row {
  title: string
  workload: Partial<Workload>
  /** Who takes turns with Backchannel. */
  against: Name[]
  metrics: Metric[]
  /** What differs for the `baseline` contestant. */
  baseline?: Partial<Workload>
  /** What differs at a tenth of the size, which is measured too. */
  tenth?: Partial<Workload>
  /** Each sample gets a new workerd. */
  cold?: boolean
  warmUps?: number
  samples?: number
}

const metric =
  (label: string, of: keyof Sample, aboveFloor = false) =>
  (...targets: target.Target[]): Metric => ({ label, of, aboveFloor, targets })

export const firstToken = metric('first token, ms', 'firstTokenMs')
export const wholeRun = metric('whole run, ms', 'wholeRunMs')
export const delay = metric('above the floor, ms', 'wholeRunMs', true)
export const firstTokenDelay = metric('above the floor, ms', 'firstTokenMs', true)
export const trail = metric('longest trail, ms', 'trailMs')
export const cpu = metric('CPU, ms', 'cpuMs')
export const startUp = metric('workerd start-up, ms', 'startUpMs')
export const rowsWritten = metric('rows written', 'rowsWritten')
export const gzipped = metric('gzipped, KiB', 'gzippedKiB')
export const lessWidget = metric('less the widget, KiB', 'serviceKiB')

export const QUARTER = target.ofBestPeer(1, 4)
export const HALF = target.ofBestPeer(1, 2)

// CopilotKit connects to one server after another, and would take most of the time.
export const CLOSEST: Name[] = ['stock', 'ai-sdk', 'floor']
// The CPU time of a short run keeps falling for about this many runs, as V8 optimises.
export const UNTIL_OPTIMISED = 100
