import assert from 'node:assert/strict'
import { verifyEvents } from '@ag-ui/client'
import { EventSchema } from '@ag-ui/core/schemas'
import { from, lastValueFrom } from 'rxjs'
import { isLastEvent } from '../../src/protocol/events.ts'
import type { RunEvent } from '../../src/protocol/events.ts'

/** Throws unless the events are one whole run that AG-UI's own schema and verifier accept. */
export async function checkRun(events: RunEvent[]): Promise<void> {
  const story = `in: ${events.map((event) => event.type).join(' ')}`
  const positions = (matches: (event: RunEvent) => boolean) =>
    events.flatMap((event, index) => (matches(event) ? [index] : []))
  const starts = positions((event) => event.type === 'RUN_STARTED')
  assert.deepEqual(starts, [0], `Expected one RUN_STARTED, first, ${story}`)
  assert.deepEqual(positions(isLastEvent), [events.length - 1], `Expected one last event ${story}`)

  // The verifier lets a RUN_ERROR leave things open; Backchannel promises more.
  for (const kind of ['TEXT_MESSAGE', 'REASONING', 'REASONING_MESSAGE', 'TOOL_CALL']) {
    const count = (edge: string) => positions((event) => event.type === `${kind}_${edge}`).length
    assert.equal(count('END'), count('START'), `A ${kind} is left open ${story}`)
  }
  await lastValueFrom(from(events.map((event) => EventSchema.parse(event))).pipe(verifyEvents()))
}
