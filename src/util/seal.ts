import { EncryptJWT, jwtDecrypt } from 'jose'
import { ignore } from './async.ts'

/**
 * Encrypts a JSON value so that it can be neither read nor changed without the secret.
 * @param purpose What it is for and where it belongs. It opens for no other.
 */
export async function seal(value: unknown, secret: string, purpose: string): Promise<string> {
  return new EncryptJWT({ value })
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .setAudience(purpose)
    .encrypt(await keyOf(secret))
}

/** `undefined` for text that was not sealed with this secret and for this purpose. */
export async function unseal<T>(text: string, secret: string, purpose: string) {
  const options = { audience: purpose, keyManagementAlgorithms: ['dir'] }
  const opened = await jwtDecrypt(text, await keyOf(secret), options).catch(ignore)
  return opened?.payload.value as T | undefined
}

async function keyOf(secret: string): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(secret)))
}
