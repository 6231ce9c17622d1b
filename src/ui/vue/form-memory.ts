import { shallowRef } from 'vue'
import type { ChatError } from '../../client/errors.ts'
import type { Interrupt, Message } from '../../protocol/events.ts'

/** What the user has entered in each form. It outlives the form's card, and goes with its chat. */
export const enteredAnswers = new WeakMap<Interrupt, Record<string, unknown>>()

/** The text in each message's open editor, likewise. */
export const unsavedEdits = new WeakMap<Message, string | undefined>()

/** The error that showed when a form was last edited. It is about values that are gone. */
export const errorAtLastEdit = shallowRef<ChatError>()
