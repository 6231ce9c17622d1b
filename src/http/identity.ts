import type { JwtConfig } from '../config/auth.ts'
import type { Config } from '../config/config.ts'
import type { User } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import { digestJson } from '../util/json.ts'
import { unauthorized, verifyToken } from './jwt.ts'
import { checkPins, pinsFromClaims, tenantFromPins, tenantName } from './pins.ts'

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
  return identifyByToken(auth.header ? tokenIn(request, auth.header) : token, auth)
}

/** A header of the issuer's own holds the bare token, though some put `Bearer` before it. */
function tokenIn(request: Request, header: string): string | undefined {
  return /^(?:Bearer +)?(\S+)$/i.exec(request.headers.get(header) ?? '')?.[1]
}

async function identifyByToken(token: string | undefined, auth: JwtConfig): Promise<Caller> {
  if (!token) {
    const place = auth.header ? `${auth.header}:` : 'Authorization: Bearer'
    throw unauthorized(`Send a token as "${place} <token>".`)
  }
  const claims = await verifyToken(token, auth)
  const pinned = pinsFromClaims(claims, auth.pin)
  const user: User = { id: claims.sub, pinned, claims }
  if (auth.tenant) user.tenant = tenantFromPins(pinned, auth.tenant)
  return { user, issuer: claims.iss, token }
}

function checkUser(user: User | null): User {
  if (!user) throw unauthorized('The caller could not be authenticated.')
  if (typeof user.id !== 'string' || !user.id) {
    throw invalidSetting('authenticate', 'must return { id } with an id of text, or null')
  }
  const pinned = checkPins(user.pinned ?? {})
  const tenant = tenantName(user.tenant)
  // Pins are what keeps threads apart, so a tenant that is not pinned would share them with another.
  if (user.tenant != null && !(tenant && Object.values(pinned).map(tenantName).includes(tenant))) {
    throw invalidSetting(
      'authenticate',
      'must give a "tenant" that is one of the values in "pinned"',
    )
  }
  // As JSON, since that is how a thread's Durable Object gets it.
  return JSON.parse(JSON.stringify({ ...user, pinned, tenant }))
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
