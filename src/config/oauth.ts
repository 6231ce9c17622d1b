import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { httpUrl, invalidSetting, listOf, settingsObject, unwrap, type Variables } from './parse.ts'

const MIN_TOKEN_KEY_CHARS = 32

/** TOML and JSON let an id that is all digits go unquoted. */
const text = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z.string().transform(unwrap).pipe(z.string().min(1, 'expected some text')),
)

/** A dashboard or a shell may have turned the key's line breaks into `\n`, or into spaces. */
const privateKey = text
  .transform((pem) => pem.replaceAll('\\n', '\n'))
  .refine(
    (pem) => pem.startsWith('-----BEGIN PRIVATE KEY-----'),
    'expected a key that starts with -----BEGIN PRIVATE KEY-----; convert it with "openssl pkcs8 -topk8 -nocrypt"',
  )

/** A server's `oauth` key. */
export const oauthSchema = settingsObject({
  clientId: text.optional(),
  clientSecret: text.optional(),
  privateKey: privateKey.optional(),
  scope: listOf(z.string().trim())
    .transform((names) => names.join(' ') || undefined)
    .optional(),
  issuer: httpUrl.transform((url) => url.href).optional(),
})

/** Editors' names for the keys of `oauth`. */
const ALIASES: Record<string, string> = {
  CLIENT_ID: 'clientId',
  CLIENT_SECRET: 'clientSecret',
  scopes: 'scope',
}
/** An editor's own callback, and addresses that the service finds by discovery. */
const EDITOR_KEYS =
  /^(enabled|callbackPort|redirectUri|authorizationUrl|tokenUrl|authServerMetadataUrl)$/

/** The `auth` and `oauth` of a server's entry, in whichever editor's words it has them. */
export function translateOAuth({ auth, oauth }: Record<string, unknown>) {
  // Cursor has the client under `auth`.
  if (isRecord(auth)) [auth, oauth] = [undefined, oauth ?? auth]
  if (oauth === false || (isRecord(oauth) && oauth.enabled === false)) oauth = undefined
  if (oauth === true) oauth = {}
  if (!isRecord(oauth)) return { auth, oauth }
  const keys = Object.entries(oauth)
    .filter(([key]) => !EDITOR_KEYS.test(key))
    .map(([key, value]) => [Object.hasOwn(ALIASES, key) ? ALIASES[key] : key, value])
  return { auth: auth ?? 'oauth', oauth: Object.fromEntries(keys) }
}

/** Checks what a server's way of signing in needs from its other keys, and from the Worker. */
export function checkOAuth(
  setting: string,
  server: { auth?: string; oauth?: z.output<typeof oauthSchema> },
  hasMetadataAllow: boolean,
  env: Variables,
): void {
  const { clientId, clientSecret, privateKey } = server.oauth ?? {}
  const refuse = (problem: string) => {
    throw invalidSetting(setting, problem)
  }
  if (server.auth === 'user' && server.oauth) refuse('cannot have both "oauth" and "auth": "user"')
  if (clientSecret && privateKey) refuse('has both "oauth.clientSecret" and "oauth.privateKey"')
  if (!clientId && (clientSecret || privateKey)) refuse('needs "oauth.clientId" too')
  if (server.auth === 'client_credentials' && !clientSecret && !privateKey)
    refuse('needs "oauth.clientId", and "oauth.clientSecret" or "oauth.privateKey"')
  if (server.auth !== 'oauth') return
  if (!hasMetadataAllow) {
    refuse(
      'signs in by OAuth, so it must say which metadata this server may get; add "metadata": { "allow": [] } for none, or list the fields, or give "*" for all',
    )
  }
  readTokenKey(env)
}

/** The secret under which users' tokens are stored. */
export function readTokenKey(env: Variables): string {
  const key = typeof env.TOKEN_KEY === 'string' ? unwrap(env.TOKEN_KEY) : ''
  if (key.length >= MIN_TOKEN_KEY_CHARS) return key
  const problem = key ? 'is too short' : 'is not set, and a server has "auth": "oauth"'
  const advice = `make it a secret of at least ${MIN_TOKEN_KEY_CHARS} random characters, as from "openssl rand -base64 32"`
  throw invalidSetting('TOKEN_KEY', `${problem}; ${advice}`)
}
