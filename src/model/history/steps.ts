// A provider charges a tenth for a prefix that it has seen. A history that lost a little of its
// start with each turn would never have one, so it is cut seldom, and by more.

/** A step takes at most one in this many of the messages that fit. */
const STEP_DIVISOR = 3
/** With fewer messages, a step would be too short to save much. */
const MIN_MESSAGES = 24

export function takesSteps(fitting: number): boolean {
  return fitting >= MIN_MESSAGES
}

/**
 * Where to cut a chat whose first `excess` messages do not fit. The cut falls on a round number of
 * messages from the chat's start, so later turns find the same place with nothing stored.
 */
export function nextStep(excess: number, chatLength: number): number {
  const fitting = chatLength - excess
  if (!takesSteps(fitting)) return excess
  const step = 2 ** Math.floor(Math.log2(fitting / STEP_DIVISOR))
  return Math.ceil(excess / step) * step
}
