import type { JwtConfig } from '../config/auth.ts'
import type { Config } from '../config/config.ts'
import type { User } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import type { JsonValue, Metadata } from '../metadata/index.ts'
import { checkName } from '../metadata/rules.ts'
import { Refusal } from '../util/errors.ts'
import { canonicalJson, digestJson } from '../util/json.ts'
import { unauthorized, verifyToken } from './jwt.ts'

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
    user: { id: claims.sub, pinned: pinsOf(claims, auth), claims },
    issuer: claims.iss,
    token,
  }
}

function checkUser(user: User | null): User {
  if (!user) throw unauthorized('The caller could not be authenticated.')
  if (typeof user.id !== 'string' || !user.id) {
    throw invalidSetting('authenticate', 'must return { id } with an id of text, or null')
  }
  for (const [name, value] of Object.entries(user.pinned ?? {})) {
    if (checkName(name))
      throw invalidSetting('authenticate', 'pinned a field whose name is not a metadata name')
    // JSON would drop it, and the browser's value would go through unchecked.
    if (value === undefined)
      throw new Refusal(
        403,
        'pin_missing',
        `The caller has no value for the pinned field "${name}".`,
      )
  }
  return { ...user, pinned: JSON.parse(JSON.stringify(user.pinned ?? {})) }
}

function pinsOf(claims: Record<string, unknown>, { pin }: JwtConfig): Metadata {
  const pins = Object.entries(pin).map(([name, claim]) => {
    const value = Object.hasOwn(claims, claim) ? claims[claim] : null
    if (value === null)
      throw new Refusal(
        403,
        'pin_missing',
        `The token lacks the claim "${claim}", which pins "${name}".`,
      )
    return [name, value as JsonValue]
  })
  return Object.fromEntries(pins)
}

/** The browser's fields and the pins, if they agree. */
export function withPins(fields: Metadata, { user }: Caller): Metadata {
  for (const [name, value] of Object.entries(user?.pinned ?? {})) {
    if (Object.hasOwn(fields, name) && canonicalJson(fields[name]) !== canonicalJson(value)) {
      throw new Refusal(
        403,
        'pin_changed',
        `Metadata field "${name}" differs from the value that it is pinned to.`,
      )
    }
  }
  return { ...fields, ...user?.pinned }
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
