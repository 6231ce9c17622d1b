import { isRecord } from '../util/json.ts'
import { mention } from './names.ts'
import { invalidSetting, unwrap, type Variables } from './parse.ts'

/** Fills `${NAME}` from Worker secrets, and the forms of it that editors' mcp.json files use. */
export function fillSecrets(name: string, text: string, env: Variables): string {
  return text.replace(
    /(?:\$\{|\{(?=env:))([^}]*)(\}?)/g,
    (_, reference: string, closed: string) => {
      const [, secret, fallback] = /^(?:env:)?(\w+)(?::-(.*))?$/.exec(reference.trim()) ?? []
      if (!secret || !closed)
        throw invalidSetting(name, 'has a placeholder that is not ${NAME} of a Worker secret')
      const value = env[secret]
      const filled =
        typeof value === 'string' || typeof value === 'number' ? unwrap(`${value}`) : ''
      if (filled || fallback !== undefined) return filled || fallback!
      // People also paste the secret itself between the braces.
      const shown = secret === secret.toUpperCase() ? mention(secret) : '…'
      throw invalidSetting(name, `needs the Worker secret \${${shown}}, which is not set`)
    },
  )
}

/** Fills `${NAME}` in each text of a JSON value. */
export function fillAllSecrets(name: string, value: unknown, env: Variables): unknown {
  const fill = (item: unknown) => fillAllSecrets(name, item, env)
  if (typeof value === 'string') return fillSecrets(name, value, env)
  if (Array.isArray(value)) return value.map(fill)
  if (!isRecord(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item)]))
}
