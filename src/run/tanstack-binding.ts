// TanStack's client answers only an interrupt whose metadata has a "binding" to its run.
import {
  canonicalInterruptJson,
  digestInterruptJson,
  hashSchemaInput,
  INTERRUPT_BINDING_VERSION,
  normalizeApprovalSchema,
  withInterruptBinding,
} from '@tanstack/ai'
import type { Interrupt } from '../protocol/events.ts'
import { parseObject } from '../util/json.ts'
import { interruptsOf, questionsOf, type Pause } from './pause.ts'

/** A thread stores a run's interrupts in one row. Larger arguments are only in their calls. */
const MAX_ARGUMENT_CHARS = 100_000

/** The interrupts of a pause, each with the binding that TanStack's client needs. */
export function boundInterruptsOf(pause: Pause, runId: string): Interrupt[] {
  const questions = questionsOf(pause)
  let room = MAX_ARGUMENT_CHARS
  return interruptsOf(pause).map((interrupt, index) => {
    const { reason, call } = questions[index]!.paused
    const binding = {
      v: INTERRUPT_BINDING_VERSION,
      interruptId: interrupt.id,
      interruptedRunId: runId,
      generation: 0,
    }
    if (reason !== 'tool_call') {
      const responseSchemaHash = interrupt.responseSchema && hashOf(interrupt.responseSchema)
      return withInterruptBinding(interrupt, { ...binding, kind: 'generic', responseSchemaHash })
    }
    const fits = call.arguments.length <= room
    if (fits) room -= call.arguments.length
    return withInterruptBinding(interrupt, {
      ...binding,
      kind: 'tool-approval',
      toolName: call.name,
      toolCallId: call.id,
      originalArgs: fits ? (parseObject(call.arguments) ?? {}) : null,
      responseSchemaHash: hashOf(interrupt.responseSchema),
      // These say that the approval is a plain yes or no, with no form to edit arguments in.
      inputSchemaHash: hashSchemaInput(undefined),
      approvalSchemaHash: normalizeApprovalSchema(undefined).approvalSchemaHash,
    })
  })
}

/** The client checks this against the schema as it arrives, so it goes through JSON first. */
function hashOf(schema: unknown): string {
  return digestInterruptJson(canonicalInterruptJson(JSON.parse(JSON.stringify(schema))))
}
