import type { Config } from '../config/config.ts'
import { ignore } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { callObject } from './bindings.ts'
import type { ListApi, Remote, Subject, Visit } from './objects.ts'
import type { RunState } from './run-state.ts'

/** A change below this share of `storedBytes`, 64 KiB by default, is not worth a call to the list. */
const SMALL_SHARE = 1 / 16_384
/** The least that a run adds to a thread. */
const RUN_BYTES = 4096

type Ids = Pick<RunState, 'owner' | 'threadId' | 'runId'>

/** A thread's entry in its owner's list, which also adds up what the owner has stored. */
export class Listing {
  /** What the owner has stored in all, once the list has said so. */
  ownerBytes: number | undefined
  readonly #config: Config
  readonly #report: (error: unknown, ids: Ids) => void
  #listedBytes = 0
  #updates: Promise<void> = Promise.resolve()

  constructor(config: Config, report: (error: unknown, ids: Ids) => void) {
    this.#config = config
    this.#report = report
  }

  /** Resolves, and never rejects, once every update so far has been tried. */
  get settled(): Promise<void> {
    return this.#updates
  }

  /** Updates the entry. The run does not wait for that, and goes on if it fails. */
  update(state: RunState, bytes: number, visit?: Visit): void {
    const { threadId, title, activeAt } = state
    this.#listedBytes = bytes
    this.#enqueue(state, async (list) => {
      this.ownerBytes = await list.touch(threadId, title, activeAt, bytes, visit)
    })
  }

  /** Gives the entry the run's title, unless the user has renamed it. */
  retitle(state: RunState, oldTitle: string): void {
    this.#enqueue(state, (list) => list.rename(state.threadId, state.title, oldTitle))
  }

  updateIfResized(state: RunState, bytes: number): void {
    if (!this.#isSmall(Math.abs(bytes - this.#listedBytes))) this.update(state, bytes)
  }

  /**
   * Throws `storage_full` if the owner has no room for more bytes. To spare the first token a round
   * trip, it asks the list only about a large request, or an owner who was full when last heard of.
   * @returns Whether it asked.
   */
  async checkRoom(ids: Ids, bytes: number, lastOwnerBytes = 0): Promise<boolean> {
    const { storedBytes } = this.#config.limits()
    const seemsFull = lastOwnerBytes + bytes > storedBytes
    if (!seemsFull && this.#isSmall(Math.max(bytes, RUN_BYTES))) return false
    const hasRoom = await callObject(this.#config, 'THREAD_LISTS', { owner: ids.owner }, (list) =>
      list.reserve(ids.threadId, bytes, storedBytes),
    ).catch((error: unknown) => this.#report(error, ids))
    // A list that is out of reach must not stop the chat.
    if (hasRoom === false) throw storageFull(storedBytes)
    return true
  }

  /** Never rejects. */
  visit(ids: Ids, subject: Subject): Promise<void> {
    const { owner } = ids
    return callObject(this.#config, 'THREAD_LISTS', { owner }, (list) =>
      list.visit({ owner, subject }),
    ).catch((error: unknown) => this.#report(error, ids))
  }

  async remove({ owner, threadId }: Ids): Promise<void> {
    await this.#updates
    await callObject(this.#config, 'THREAD_LISTS', { owner }, (list) => list.remove(threadId))
    this.ownerBytes = undefined
  }

  #enqueue(ids: Ids, update: (list: Remote<ListApi>) => Promise<unknown>): void {
    this.#updates = this.#updates
      .then(() => callObject(this.#config, 'THREAD_LISTS', { owner: ids.owner }, update))
      .then(ignore, (error: unknown) => this.#report(error, ids))
  }

  #isSmall(bytes: number): boolean {
    return bytes <= this.#config.limits().storedBytes * SMALL_SHARE
  }
}

export function storageFull(storedBytes: number): Refusal {
  const message = `Your stored chats would take more than ${storedBytes} bytes. Delete some first.`
  return new Refusal(413, 'storage_full', message)
}
