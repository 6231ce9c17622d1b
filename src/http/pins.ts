import { invalidSetting } from '../config/parse.ts'
import type { Metadata } from '../metadata/index.ts'
import { checkName } from '../metadata/rules.ts'
import { Refusal } from '../util/errors.ts'
import { canonicalJson } from '../util/json.ts'
import { claimOf } from './claims.ts'

/** @param pin Metadata field to the claim that fills it. */
export function pinsFromClaims(
  claims: Record<string, unknown>,
  pin: Record<string, string>,
): Metadata {
  const pins = Object.entries(pin).map(([name, claim]) => {
    const value = claimOf(claims, claim)
    if (value != null) return [name, value]
    throw pinMissing(`The token lacks the claim "${claim}", which pins "${name}".`)
  })
  return checkPins(Object.fromEntries(pins))
}

/** A pin must survive JSON. If dropped, the browser could fill it; if rounded, two owners could share it. */
export function checkPins(pins: unknown): Metadata {
  if (!isPlainObject(pins) || Object.keys(pins).some(checkName)) {
    throw invalidSetting('authenticate', 'must give "pinned" as an object of metadata fields')
  }
  const name = Object.keys(pins).find((key) => !survivesJson(pins[key]))
  if (name === undefined) return pins as Metadata
  throw pinMissing(`The pin "${name}" has no exact JSON value. A long number must be a string.`)
}

/** A tenant's name as text. Only a string or a number can name one. */
export function tenantName(value: unknown): string | undefined {
  return typeof value === 'number' || (typeof value === 'string' && value.trim())
    ? `${value}`
    : undefined
}

export function tenantFromPins(pins: Metadata, field: string): string {
  const tenant = tenantName(pins[field])
  if (tenant) return tenant
  throw pinMissing(`The pin "${field}" names the tenant, so it must be text or a number.`)
}

/** The browser's fields and the pins, if they agree. */
export function withPins(fields: Metadata, pins: Metadata = {}): Metadata {
  for (const [name, value] of Object.entries(pins)) {
    if (Object.hasOwn(fields, name) && canonicalJson(fields[name]) !== canonicalJson(value)) {
      const message = `Metadata field "${name}" differs from the value that it is pinned to.`
      throw new Refusal(403, 'pin_changed', message)
    }
  }
  return { ...fields, ...pins }
}

function survivesJson(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER
  if (Array.isArray(value) || isPlainObject(value)) return Object.values(value).every(survivesJson)
  return value === null || typeof value === 'string' || typeof value === 'boolean'
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

function pinMissing(message: string): Refusal {
  return new Refusal(403, 'pin_missing', message)
}
