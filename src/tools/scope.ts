import type { Metadata } from '../metadata/index.ts'
import { digestJson } from '../util/json.ts'

const SALT_CHARS = 16
const DIGEST_CHARS = 32

/**
 * A salted digest of a run's metadata. It can be stored, where the metadata cannot, and tells
 * whether a later run has the same.
 * @param earlier A scope to compare the result with. Its salt is used again.
 */
export async function scopeOf(metadata: Metadata, earlier?: string): Promise<string> {
  const salt = saltOf(earlier ?? crypto.randomUUID().replaceAll('-', ''))
  return salt + (await digestJson([salt, metadata])).slice(0, DIGEST_CHARS)
}

/** Whether two scopes are known to stand for different metadata. With two salts, nothing is known. */
export function scopesDiffer(one: string, other: string): boolean {
  return one !== other && saltOf(one) === saltOf(other)
}

function saltOf(scope: string): string {
  return scope.slice(0, SALT_CHARS)
}
