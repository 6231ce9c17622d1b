import type { Metadata } from '../metadata/index.ts'
import { scopeOf } from './scope.ts'

const IDLE_MS = 10 * 60 * 1000
/** Of one thread. Past this, the least recently used are ended. */
const MAX_SESSIONS = 20

/** A session with a server, kept between runs. Plain JSON, with no metadata, URL or credential. */
export interface SavedSession {
  /** A digest of the server's name and address. */
  server: string
  /** A salted digest of the metadata that it was opened for. */
  scope: string
  /** What its source needs to go on with it. */
  state: unknown
  usedAt: number
  /** Ten minutes after `usedAt`, or when an open pause expires if that is later. */
  expiresAt: number
}

/** Where a thread keeps its sessions. Both methods take the whole list. */
export interface SessionStore {
  load(): SavedSession[]
  save(sessions: SavedSession[]): void
}

/** The saved sessions, as one run sees them: only those of its own metadata can be found. */
export class Sessions {
  readonly #store: SessionStore | undefined
  readonly #metadata: Metadata
  #all: SavedSession[]
  #scope: Promise<string> | undefined
  #changed = false
  /** Taken out of use in this run, and still to be ended. */
  readonly #retired: SavedSession[] = []

  /** @param from A store, or else the sessions of a pause. Without a store, only a pause keeps any. */
  constructor(from: SessionStore | SavedSession[], metadata: Metadata) {
    this.#store = Array.isArray(from) ? undefined : from
    this.#all = Array.isArray(from) ? from : from.load()
    this.#metadata = metadata
  }

  get isEmpty(): boolean {
    return this.#all.length === 0
  }

  /** Whether a session with this server is still open, for whatever metadata. */
  hasOpen(server: string): boolean {
    return this.#all.some((saved) => saved.server === server && !hasExpired(saved))
  }

  /** May return one that has expired, which is not to be used any more. */
  async find(server: string): Promise<SavedSession | undefined> {
    const scope = await this.#currentScope()
    return this.#all.find((saved) => saved.server === server && saved.scope === scope)
  }

  /** Notes that a session has just been used. */
  async put(server: string, state: unknown): Promise<void> {
    const scope = await this.#currentScope()
    const before = this.#all.find((saved) => saved.server === server && saved.scope === scope)
    const usedAt = Date.now()
    const session = { server, scope, state, usedAt, expiresAt: usedAt + IDLE_MS }
    this.#all = [session, ...this.#all.filter((saved) => saved !== before)]
    this.#changed = true
    // Rows written are billed, so a new time alone waits for the end of the run.
    if (JSON.stringify(before?.state) !== JSON.stringify(state)) this.#save()
  }

  /** Takes a session out of use. `finish()` returns it among those to end. */
  retire(session: SavedSession): void {
    this.#all = this.#all.filter((saved) => saved !== session)
    this.#retired.push(session)
    this.#changed = true
  }

  /** This run's sessions, made to last as long as the pause that it ends in. */
  async holdUntil(expiresAt: number): Promise<SavedSession[]> {
    if (this.isEmpty) return []
    const scope = await this.#currentScope()
    return this.#all.flatMap((saved) => (saved.scope === scope ? { ...saved, expiresAt } : []))
  }

  /**
   * Saves the sessions that last, and returns those that are to be ended.
   * @param held What `holdUntil()` returned, if the run has paused.
   */
  finish(held: SavedSession[] = []): SavedSession[] {
    const dated = this.#all.map((saved) => {
      const hold = held.find(
        ({ server, scope }) => server === saved.server && scope === saved.scope,
      )
      const expiresAt = hold?.expiresAt ?? (this.#store ? saved.usedAt + IDLE_MS : 0)
      this.#changed ||= expiresAt !== saved.expiresAt
      return { ...saved, expiresAt }
    })
    this.#all = dated.filter((saved) => !hasExpired(saved)).slice(0, MAX_SESSIONS)
    if (this.#changed || this.#all.length < dated.length) this.#save()
    return [...this.#retired, ...dated.filter((saved) => !this.#all.includes(saved))]
  }

  #save(): void {
    this.#store?.save(this.#all)
    this.#changed = false
  }

  #currentScope(): Promise<string> {
    return (this.#scope ??= scopeOf(this.#metadata, this.#all[0]?.scope))
  }
}

export function hasExpired({ expiresAt }: SavedSession): boolean {
  return expiresAt <= Date.now()
}
