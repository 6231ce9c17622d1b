import type { ServerConfig } from '../../config/servers.ts'
import { CallError } from '../../util/errors.ts'
import { digestJson } from '../../util/json.ts'
import { hasExpired, type SavedSession } from '../sessions.ts'
import type { Session } from './client.ts'
import type { McpContext } from './context.ts'
import { deleteSession } from './http.ts'
import { targetOf } from './target.ts'

/** The `state` of a `SavedSession`. */
interface State {
  session: Session
  /** The last turn in which it served a call. */
  servedIn?: string
  /** Present if it took the place of a session that had served a call, and was then lost. */
  loss?: { turnId: string; toldInStep?: string }
}

/**
 * Carries a legacy server's session from run to run. Calls can set things up in a session, such
 * as which database to use, so a write must not go to a new one without the model knowing.
 */
export class SessionKeeper {
  readonly #server: ServerConfig
  readonly #context: McpContext
  #state: Partial<State> = {}

  constructor(server: ServerConfig, context: McpContext) {
    this.#server = server
    this.#context = context
  }

  /** The session that an earlier run left, unless it has been idle too long. */
  async load(): Promise<Session | undefined> {
    const { sessions } = this.#context
    const saved = !sessions.isEmpty && (await sessions.find(await serverDigest(this.#server)))
    if (!saved) return undefined
    const state = structuredClone(saved.state) as State
    this.#state = state
    if (!hasExpired(saved)) return state.session
    sessions.retire(saved)
    this.onLost(state.session)
    return undefined
  }

  /** Notes that a call has been made in this session, and saves it. */
  async onUsed(session: Session, served: boolean): Promise<void> {
    const state = this.#state
    if (state.session !== session) state.servedIn = undefined
    state.session = session
    if (served) state.servedIn = this.#context.turnId
    const server = await serverDigest(this.#server)
    await this.#context.sessions.put(server, structuredClone(state))
  }

  onLost(session: Session): void {
    const { turnId } = this.#context
    if (this.#state.session === session && this.#state.servedIn === turnId)
      this.#state.loss = { turnId }
  }

  /** Refuses the first writes after a loss. Once the model has read why, it may write again. */
  checkWrite(stepId: string): void {
    const { loss } = this.#state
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
  userToken: string | undefined,
): Promise<void> {
  if (sessions.length === 0) return
  const end = async (server: ServerConfig) => {
    const digest = await serverDigest(server)
    const target = targetOf(server, userToken)
    const own = sessions.filter((saved) => saved.server === digest)
    await Promise.all(own.map(({ state }) => deleteSession(target, (state as State).session)))
  }
  await Promise.all(servers.filter(({ auth }) => !auth || userToken).map(end))
}

/** Leaves out the headers, so a session outlasts a token. A digest, as a URL may hold a secret. */
function serverDigest({ name, url, binding }: ServerConfig): Promise<string> {
  return digestJson([name, url, binding ?? null])
}
