// Backchannel with its storage writes counted. Locally all Durable Objects share this isolate.
import * as backchannel from '../../src/worker.ts'

let rowsWritten = 0

/** Adds to the count after each call of a method. */
function count<Target, Name extends keyof Target>(
  target: Target,
  name: Name,
  rows: (result: never, firstArgument: unknown) => number,
) {
  const original = target[name] as (...args: unknown[]) => never
  target[name] = ((...args: unknown[]) => {
    const result = original.apply(target, args)
    rowsWritten += rows(result, args[0])
    return result
  }) as Target[Name]
}

const keyCount = (_: unknown, keys: unknown) =>
  typeof keys === 'string' ? 1 : Object.keys(keys as object).length

function counted(Base: new (state: DurableObjectState, env: never) => object) {
  return class extends Base {
    constructor(state: DurableObjectState, env: never) {
      const { storage } = state
      count(storage.sql, 'exec', (cursor: SqlStorageCursor<never>) => cursor.rowsWritten)
      for (const name of ['put', 'delete'] as const) {
        count(storage, name, keyCount)
        count(storage.kv, name, keyCount)
      }
      for (const name of ['setAlarm', 'deleteAlarm'] as const) count(storage, name, () => 1)
      super(state, env)
    }
  }
}

export const Thread = counted(backchannel.Thread)
export const ThreadList = counted(backchannel.ThreadList)
export const Pauses = counted(backchannel.Pauses)

export default {
  fetch: (...args: Parameters<typeof backchannel.default.fetch>) =>
    args[0].url.endsWith('/rows-written')
      ? Response.json(rowsWritten)
      : backchannel.default.fetch(...args),
}
