import type { Config } from '../config/config.ts'
import type { Feedback } from '../config/hooks.ts'
import type { User } from '../config/options.ts'
import type { AppCall } from '../protocol/apps.ts'
import type { CallerRequest, RunRequest } from '../run/request.ts'
import { Refusal } from '../util/errors.ts'
import { callObject, type Address } from './bindings.ts'
import type { Subject } from './objects.ts'

/** Who asks. Ending a thread's MCP sessions may need their servers and token. */
export type Caller = Pick<RunRequest, 'user' | 'userToken'>

/** How a client wants to read. */
export interface ReadOptions {
  lastEventId?: string
  /** Whether media is to come as references. */
  mediaRefs?: boolean
}

/**
 * What can be asked of a thread. After a deploy, a new Worker talks to old objects for some minutes,
 * so add to these and rename nothing.
 */
export type ThreadCommand =
  | ({ do: 'run'; request: RunRequest; subject?: Subject; network?: string } & ReadOptions)
  | ({ do: 'events' | 'read'; subject?: Subject } & ReadOptions)
  | ({ do: 'export'; fields: object } & ReadOptions)
  | { do: 'feedback'; feedback: Feedback; user: User | undefined }
  | { do: 'appCall'; request: CallerRequest; call: AppCall }
  | { do: 'warm'; request: CallerRequest; network: string }
  | { do: 'media'; mediaId: string }
  | { do: 'delete'; caller?: Caller }
  | { do: 'stop' | 'checkExpiry' }

/** A command as a thread gets it. */
export type Envelope = ThreadCommand & {
  owner: string
  /** The options that were given to `createApp()`. */
  optionNames: string
}

export type RunCommand = Envelope & { do: 'run' }

/** A command as bytes, which take less memory than its objects while they wait for the reply. */
export function encodeCommand(config: Config, owner: string, command: ThreadCommand): Uint8Array {
  const optionNames = Object.keys(config.options).toSorted().join()
  const envelope: Envelope = { ...command, owner, optionNames }
  return new TextEncoder().encode(JSON.stringify(envelope))
}

/** Sends a command to a thread. It goes by `fetch`, whose replies stream and have no size limit. */
export function askThread(config: Config, address: Address, body: Uint8Array): Promise<Response> {
  return callObject(config, 'THREADS', address, (thread) =>
    thread.fetch('https://thread/', { method: 'POST', body }),
  )
}

export function noSuchThread(): Refusal {
  return new Refusal(404, 'not_found', 'No such thread.')
}
