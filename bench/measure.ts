import type { Name } from './contestants.ts'
import { openLane, type Lane, type Sample } from './lane.ts'
import type { Row } from './rows.ts'
import { DEFAULT_WORKLOAD, type Workload } from './workload.ts'

export type Samples = Map<Name, Sample[]>

export const workloadOf = (row: Row, changes?: Partial<Workload>): Workload => ({
  ...DEFAULT_WORKLOAD,
  ...row.workload,
  ...changes,
})

export async function warmUp(lane: Lane, { cold, warmUps = 20 }: Row) {
  for (let left = cold ? 0 : warmUps; left > 0; left--) await lane.warmUp()
}

/** Lets the contestants take turns, so that a busy moment of the machine falls on all alike. */
export async function measure(row: Row, names: Name[], changes?: Partial<Workload>) {
  const samples: Samples = new Map(names.map((name) => [name, []]))
  const lanes = new Map<Name, Lane>()

  async function readyLane(name: Name) {
    const open = lanes.get(name)
    if (open && !row.cold) return open
    open?.close()
    const lane = await openLane(name, workloadOf(row, name === 'baseline' ? row.baseline : changes))
    lanes.set(name, lane)
    await warmUp(lane, row)
    return lane
  }

  try {
    for (const name of names) await readyLane(name)
    for (let round = 0; round < (row.samples ?? 7); round++) {
      for (const turn of names.keys()) {
        const name = names[(round + turn) % names.length]!
        samples.get(name)!.push(await (await readyLane(name)).sample())
      }
    }
    return samples
  } finally {
    for (const lane of lanes.values()) lane.close()
  }
}
