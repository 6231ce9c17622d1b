// A provider charges a tenth for a prefix that it has seen. A history that lost a little of its
// start with each turn would never have one, so it is cut seldom, and by more.
import type { Message } from '../../protocol/events.ts'
import { shorten, STUB_CHARS } from './notes.ts'

/** A step takes at most one in this many of the messages that fit. */
const STEP_DIVISOR = 3
/** With fewer messages, a step would be too short to save much. */
const MIN_MESSAGES = 24

/**
 * How many of the newest messages to keep, if `fitting` of them fit. The cut falls on a round
 * number of messages from the chat's start, so later turns find the same place with nothing stored.
 */
export function keptOf(fitting: number, chatLength: number): number {
  if (fitting < MIN_MESSAGES) return fitting
  const step = 2 ** Math.floor(Math.log2(fitting / STEP_DIVISOR))
  return chatLength - Math.ceil((chatLength - fitting) / step) * step
}

/**
 * Shortens the old results that do not fit, and those up to the next step.
 * @param room The characters that results may take beyond their shortest.
 */
export function shortenInSteps(
  newestFirst: Message[],
  room: number,
  chatLength: number,
): Message[] {
  const fitting = newestFirst.findIndex(
    ({ role, content }) =>
      role === 'tool' && (room -= Math.max(0, content.length - STUB_CHARS)) < 0,
  )
  if (fitting < MIN_MESSAGES) return newestFirst
  const latestTurn = newestFirst.findIndex(({ role }) => role === 'user')
  const whole = Math.max(latestTurn, keptOf(fitting, chatLength))
  return newestFirst.map((message, index) =>
    index >= whole && message.role === 'tool'
      ? { ...message, content: shorten(message.content as string, STUB_CHARS) }
      : message,
  )
}
