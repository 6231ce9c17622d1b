import type { ServerConfig } from '../../config/servers.ts'
import { CallError } from '../../util/errors.ts'
import { digestJson } from '../../util/json.ts'
import { hasExpired, type SavedSession } from '../sessions.ts'
import type { Access } from './access.ts'
import type { Session } from './client.ts'
import type { McpContext } from './context.ts'
import { deleteSession } from './http.ts'
import { targetOf } from './target.ts'

const digests = new WeakMap<ServerConfig, string>()

/** The `state` of a `SavedSession`. */
interface State {
  /** Absent once it is lost, until another takes its place. */
  session?: Session
  /** The last turn in which it served a call. */
  servedIn?: string
  /** Set when a session is lost in a turn in which it has served a call. */
  loss?: { turnId: string; toldInStep?: string }
}

/**
 * Carries a legacy server's session from run to run. Calls can set things up in a session, such
 * as which database to use, so a write must not go to a new one without the model knowing.
 */
export class SessionKeeper {
  readonly #server: ServerConfig
  readonly #context: McpContext
  readonly #lost = new Set<Session>()
  /** Absent while there is nothing to save, as with any server that keeps no sessions. */
  #state: State | undefined

  constructor(server: ServerConfig, context: McpContext) {
    this.#server = server
    this.#context = context
  }

  /** The session that an earlier run left, unless it has been idle too long. */
  async load(): Promise<Session | undefined> {
    const { sessions } = this.#context
    const saved = !sessions.isEmpty && (await sessions.find(await serverDigest(this.#server)))
    if (!saved) return undefined
    const state = (this.#state = structuredClone(saved.state) as State)
    if (state.session && hasExpired(saved)) {
      sessions.retire(saved)
      this.onLost(state.session)
    }
    return this.#state.session
  }

  /** Whether the thread has a session with this server, which its next run is likely to go on in. */
  async hasAny(): Promise<boolean> {
    const { sessions } = this.#context
    return !sessions.isEmpty && sessions.hasOpen(await serverDigest(this.#server))
  }

  /** Whether this session is saved, and so must be left open. */
  holds(session: Session): boolean {
    return this.#state?.session === session
  }

  /** Notes that a call has ended, and saves its session. */
  async onUsed(session: Session, served: boolean): Promise<void> {
    const { turnId, sessions } = this.#context
    if (this.#lost.has(session)) {
      if (served) this.#state = { loss: { turnId }, ...this.#state }
    } else if (session.id) {
      this.#state = { ...this.#state, session, ...(served && { servedIn: turnId }) }
    }
    if (!this.#state) return
    const server = await serverDigest(this.#server)
    const state = structuredClone(this.#state)
    delete state.session?.protocol.instructions
    await sessions.put(server, state)
  }

  onLost(session: Session): void {
    this.#lost.add(session)
    if (!this.holds(session)) return
    const { turnId } = this.#context
    const { servedIn, loss } = this.#state!
    this.#state = { loss: servedIn === turnId ? { turnId } : loss }
  }

  /** Refuses the first writes after a loss. Once the model has read why, it may write again. */
  checkWrite(stepId: string): void {
    const loss = this.#state?.loss
    if (loss?.turnId !== this.#context.turnId || (loss.toldInStep ??= stepId) !== stepId) return
    throw new CallError(
      'not_run',
      "The call did not run. The server has lost this chat's session, and with it whatever earlier calls had set up or selected. Do those again if they matter, and then repeat this call.",
    )
  }
}

/**
 * Tells servers that these sessions are over. Never rejects. One is left to expire by itself if
 * its server is not among `servers`, or needs a token that is not given.
 */
export async function endSavedSessions(
  sessions: SavedSession[],
  servers: ServerConfig[],
  access: Access,
): Promise<void> {
  if (sessions.length === 0) return
  const end = async (server: ServerConfig) => {
    const digest = await serverDigest(server)
    const target = targetOf(server, access)
    const own = sessions.filter((saved) => saved.server === digest)
    const open = own.flatMap(({ state }) => (state as State).session ?? [])
    await Promise.all(open.map((session) => deleteSession(target, session)))
  }
  await Promise.all(servers.filter(({ auth }) => auth !== 'user' || access.userToken).map(end))
}

/** Leaves out the headers, so a session outlasts a token. A digest, as a URL may hold a secret. */
async function serverDigest(server: ServerConfig): Promise<string> {
  const { name, url, binding = null } = server
  if (!digests.has(server)) digests.set(server, await digestJson([name, url, binding]))
  return digests.get(server)!
}
