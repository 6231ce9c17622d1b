import { Semaphore } from '../../util/async.ts'

/**
 * A Worker lets six fetches wait for their headers, and holds back any more without saying so.
 * Work that waits its turn here instead knows when it is really sent, and starts its clock then.
 */
export class FetchQueue {
  readonly #all = new Semaphore(6)
  readonly #besideModel = new Semaphore(5)
  readonly #background = new Semaphore(2)

  /** Waits for a place, and resolves to the function that frees it. */
  enter(signal: AbortSignal): Promise<() => void> {
    return this.#all.acquire(signal)
  }

  /** Runs work while the model is being asked, and leaves that request its place. */
  async besideModel<T>(work: () => Promise<T>): Promise<T> {
    const leave = await this.#besideModel.acquire()
    return work().finally(leave)
  }

  /** Runs work that nobody waits for, a little at a time, so that the model and calls have room. */
  async inBackground<T>(work: () => Promise<T>): Promise<T> {
    const leave = await this.#background.acquire()
    return this.besideModel(work).finally(leave)
  }
}
