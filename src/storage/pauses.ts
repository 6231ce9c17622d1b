import { DurableObject } from 'cloudflare:workers'
import type { Pause } from '../run/pause.ts'
import { Database } from './database.ts'
import { PAUSES_FORMAT } from './format.ts'
import type { PausesApi } from './objects.ts'
import { PauseTable, type AbandonedCalls } from './pause-table.ts'

/** The Durable Object for the open pauses of one `/agent` chat. It erases itself after the last. */
export class Pauses extends DurableObject<object> implements PausesApi {
  readonly #db = new Database(this.ctx.storage, PAUSES_FORMAT)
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

  async takeAbandoned(calls: AbandonedCalls): Promise<Pause[]> {
    const taken = this.#table.takeAbandoned(calls)
    if (taken.length > 0) await this.#tidy()
    return taken
  }

  erase(): Promise<void> {
    return this.#db.erase()
  }

  override alarm(): Promise<void> {
    return this.#tidy()
  }

  async #tidy(): Promise<void> {
    const nextExpiry = this.#table.dropUntil(Date.now())
    await (nextExpiry ? this.ctx.storage.setAlarm(nextExpiry) : this.#db.erase())
  }
}
