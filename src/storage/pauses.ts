import { DurableObject } from 'cloudflare:workers'
import type { Pause, PauseStore } from '../run/pause.ts'
import { Database } from './format.ts'
import { PauseTable } from './pause-table.ts'

/** The open pauses of one `/agent` conversation. It erases itself when the last one is gone. */
export class Pauses extends DurableObject<object> implements PauseStore {
  readonly #db = new Database(this.ctx.storage, 'pauses')
  readonly #table = new PauseTable(this.#db)

  async save(pause: Pause): Promise<void> {
    this.#table.save(pause)
    await this.#tidy()
  }

  find(id: string): Pause | undefined {
    return this.#table.find(id)
  }

  async take(id: string): Promise<boolean> {
    const taken = this.#table.take(id)
    if (taken) await this.#tidy()
    return taken
  }

  async cancel(toolCallIds: string[]): Promise<void> {
    this.#table.cancel(toolCallIds)
    await this.#tidy()
  }

  override alarm(): Promise<void> {
    return this.#tidy()
  }

  async #tidy(): Promise<void> {
    const nextExpiry = this.#table.dropUntil(Date.now())
    await (nextExpiry ? this.ctx.storage.setAlarm(nextExpiry) : this.#db.erase())
  }
}
