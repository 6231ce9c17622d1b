import { hasUnsafeNumber } from '../metadata/numbers.ts'
import { CallError } from '../util/errors.ts'
import type { Tool, ToolSource } from './source.ts'

/** The tools that a client declares with its request, and runs itself. */
export function pageSource(definitions: Tool['definition'][]): ToolSource {
  return { list: async () => definitions.map((definition) => ({ definition, call: handOver })) }
}

const handOver: Tool['call'] = async ({ args }) => {
  // A browser would round it, and so act on another record.
  if (hasUnsafeNumber(JSON.stringify(args))) {
    throw new CallError(
      'invalid_arguments',
      'The arguments hold a number too large to keep its digits; use a string. Nothing ran; try again.',
    )
  }
  return { type: 'client' }
}
