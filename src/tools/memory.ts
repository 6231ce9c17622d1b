import type { Memory } from '../util/memory.ts'

/** Heap bytes for each byte of a reply: as text and as values while it is parsed, and afterwards. */
const COST = { reading: 3, kept: 2 }

/** The memory that one reply takes from the isolate, as it is read piece by piece. */
export class ReplyMemory {
  /** How much of the reply has been read. */
  bytes = 0
  readonly #memory: Memory | undefined

  constructor(memory: Memory | undefined) {
    this.#memory = memory
  }

  /** Returns false if the isolate has no room for this piece. */
  add(bytes: number): boolean {
    const granted = this.#memory?.take(bytes * COST.reading) ?? true
    if (granted) this.bytes += bytes
    return granted
  }

  /** The reply is parsed, and what was made of it stays until the run's readers have gone. */
  keep(): void {
    this.#give(COST.reading - COST.kept)
  }

  /** Nothing of the reply stays. */
  drop(): void {
    this.#give(COST.reading)
  }

  #give(cost: number): void {
    this.#memory?.give(this.bytes * cost)
    this.bytes = 0
  }
}
