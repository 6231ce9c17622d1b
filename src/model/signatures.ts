import { parseObject } from '../util/json.ts'

/** Packs and unpacks the data that one model wants back with its reasoning or its calls. */
export interface Signer {
  pack(data: object): string
  /**
   * `undefined` for another model's data, which this one would refuse. A client may have written
   * the value, so check each field.
   */
  unpack(signature: string | undefined): Record<string, unknown> | undefined
}

/** @param identity The model and where it runs. Stored chats depend on how it is hashed. */
export function createSigner(identity: string): Signer {
  // A number, so that the client does not learn the model's name.
  const from = Array.from(identity).reduce((tag, char) => (tag * 31 + char.charCodeAt(0)) | 0, 0)
  return {
    pack: (data) => JSON.stringify({ from, ...data }),
    unpack(signature) {
      const data = signature ? parseObject(signature) : undefined
      return data?.from === from ? data : undefined
    },
  }
}

/** Whether any model's `Signer` made this signature. */
export function isPacked(signature: string): boolean {
  return signature.startsWith('{"from":')
}
