import { setTimeout as sleep } from 'node:timers/promises'
import type { Name } from './contestants.ts'
import { openLane, type Lane, type Sample } from './lane.ts'
import type { Row } from './rows/row.ts'
import { DEFAULT_WORKLOAD, type Workload } from './workload.ts'

export type Samples = Map<Name, Sample[]>

export const workloadOf = (row: Row, changes?: Partial<Workload>): Workload => ({
  ...DEFAULT_WORKLOAD,
  ...row.workload,
  ...changes,
})

/** workerd evicts a Durable Object that has been idle for ten seconds. */
const EVICTED_MS = 12_000

export async function warmUp(lanes: Lane[], { cold, warmUps = 20, workload }: Row) {
  if (cold) return
  for (const lane of lanes) for (let left = warmUps; left > 0; left--) await lane.warmUp()
  // Evicting so many chats at once would be charged to the samples that follow.
  if (workload.openMs) await sleep(EVICTED_MS)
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
    return lane
  }

  try {
    for (const name of names) await readyLane(name)
    await warmUp([...lanes.values()], row)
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
