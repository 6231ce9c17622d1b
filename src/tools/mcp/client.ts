import { Client } from '@modelcontextprotocol/client'
import type { ClientOptions, RequestOptions } from '@modelcontextprotocol/client'
import * as z from 'zod'

const CLIENT_INFO = { name: 'backchannel', version: '0.1.0' }
const METHODS = [
  'tools/list',
  'tools/call',
  'resources/list',
  'resources/templates/list',
  'resources/read',
]

export const anyResult = z.looseObject({})

/**
 * The SDK refuses a whole list for one odd entry, and a whole result for one odd block. This
 * client leaves both to be checked piece by piece.
 */
export class LenientClient extends Client {
  constructor(options?: ClientOptions) {
    super(CLIENT_INFO, options)
    for (const method of METHODS) this.acceptResultType(method, 'complete')
    // Never 0: the id is also the progress token, and many servers take 0 for none. Random, as a
    // server without sessions has only the id to tell one user's cancellation from another's.
    Object.assign(this, { _requestMessageId: 1 + Math.floor(Math.random() * 2 ** 30) })
  }

  /** `callTool()` takes no schema, and only it can mirror arguments into headers. */
  override request(request: { method: string }, ...rest: unknown[]): Promise<never> {
    const args = request.method === 'tools/call' ? [anyResult, rest[0] as RequestOptions] : rest
    return Reflect.apply(super.request, this, [request, ...args]) as Promise<never>
  }
}
