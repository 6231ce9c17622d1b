import type { Config } from '../config/config.ts'
import type { User } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import { digestJson } from '../util/json.ts'
import { unauthorized, verifyToken } from './jwt.ts'
import { checkPins, pinsFromClaims } from './pins.ts'

const MIN_CLIENT_KEY_CHARS = 22

export interface Caller {
  /** `undefined` with `AUTH=none`. */
  user: User | undefined
  issuer?: string
  token: string | undefined
  /** Stands in for a user with `AUTH=none`. */
  clientKey?: string
}

export async function identify(request: Request, config: Config): Promise<Caller> {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.get('Authorization') ?? '')?.[1]
  const { authenticate } = config.options
  if (authenticate) return { user: checkUser(await authenticate(request, config.env)), token }

  const auth = config.auth()
  if (auth === 'none') {
    const key = request.headers.get('X-Client-Key') ?? ''
    return {
      user: undefined,
      token,
      clientKey: key.length >= MIN_CLIENT_KEY_CHARS ? key : undefined,
    }
  }
  if (!token) throw unauthorized('Send a token as "Authorization: Bearer <token>".')
  const claims = await verifyToken(token, auth)
  return {
    user: { id: claims.sub, pinned: pinsFromClaims(claims, auth.pin), claims },
    issuer: claims.iss,
    token,
  }
}

function checkUser(user: User | null): User {
  if (!user) throw unauthorized('The caller could not be authenticated.')
  if (typeof user.id !== 'string' || !user.id) {
    throw invalidSetting('authenticate', 'must return { id } with an id of text, or null')
  }
  const pinned = checkPins(user.pinned ?? {})
  // As JSON, since that is how a thread's Durable Object gets it.
  return JSON.parse(JSON.stringify({ ...user, pinned }))
}

/** Names whose threads and pauses these are. A digest, so no pin or key is ever stored. */
export function ownerOf({ user, issuer, clientKey }: Caller): Promise<string> {
  return digestJson(user ? [issuer ?? null, user.id, user.pinned ?? {}] : (clientKey ?? null))
}

export function threadOwnerOf(caller: Caller): Promise<string> {
  if (caller.user || caller.clientKey) return ownerOf(caller)
  throw unauthorized(
    `Threads need an X-Client-Key header of at least ${MIN_CLIENT_KEY_CHARS} random characters.`,
  )
}
