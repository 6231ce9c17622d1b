import type { AnsweredCall, PromptMessage } from '../model.ts'
import { NO_ANSWER, shorten, STUB_CHARS } from './notes.ts'
import { nextStep, takesSteps } from './steps.ts'

/** An image costs the model about as much as this much text, whatever its size. So does a short PDF. */
export const MEDIA_CHARS = 4000

/**
 * Makes a history fit `maxChars`. Old results are shortened first, and old turns dropped last,
 * both in steps. The latest turn always stays, and its results may claim half the room ahead
 * of old turns.
 */
export function fitHistory(messages: PromptMessage[], maxChars: number): PromptMessage[] {
  if (sizeOf(messages) <= maxChars) return messages
  const latest = messages.findLastIndex(({ role }) => role === 'user')
  const turn = messages.slice(latest)
  const claimed = Math.min(sizeOf(turn), sizeOf(turn, STUB_CHARS) + maxChars / 2)
  const earlier = messages.slice(0, latest).map((message) => withoutHugeText(message, maxChars))

  let start = latest
  for (let index = latest - 1, room = maxChars - claimed; index >= 0; index--) {
    room -= sizeOfOne(earlier[index]!, STUB_CHARS)
    if (room < 0) break
    if (earlier[index]!.role === 'user') start = index
  }
  const stepped = Math.min(latest, nextStep(start, messages.length))
  const kept = [...earlier, ...turn].slice(
    messages.findLastIndex(({ role }, index) => role === 'user' && index <= stepped),
  )
  const room = maxChars - sizeOf(kept, STUB_CHARS)
  const stubs = Math.min(countStubs(kept, room), kept.length - turn.length)
  return [...shortenResults(kept.slice(0, stubs), 0), ...shortenResults(kept.slice(stubs), room)]
}

/** How many of the oldest messages get no room for their results, so that the cut is at a step. */
function countStubs(messages: PromptMessage[], room: number): number {
  const lastCut = messages.findLastIndex(
    (message) => (room -= sizeOfOne(message, Infinity) - sizeOfOne(message, STUB_CHARS)) < 0,
  )
  // Where few results fit, the one at the cut may have the room that is left.
  return takesSteps(messages.length - lastCut - 1) ? nextStep(lastCut + 1, messages.length) : 0
}

/** In characters, with each result counted up to `resultChars`. */
export function sizeOf(messages: PromptMessage[], resultChars = Infinity): number {
  return messages.reduce((sum, message) => sum + sizeOfOne(message, resultChars), 0)
}

/** How many of the chat's own AG-UI messages a history stands for. */
export function countChatMessages(messages: PromptMessage[]): number {
  return messages.reduce((count, message) => {
    if (message.role === 'user') return count + 1
    return (
      count + Number(message.text !== NO_ANSWER) + message.reasoning.length + message.calls.length
    )
  }, 0)
}

function sizeOfOne(message: PromptMessage, resultChars: number): number {
  let size = 0
  if (message.role === 'user') {
    for (const part of message.content)
      size += part.type === 'text' ? part.text.length : MEDIA_CHARS
    return size
  }
  for (const { text, signature = '' } of message.reasoning) size += text.length + signature.length
  for (const { arguments: input, signature = '', result } of message.calls) {
    size += input.length + signature.length + Math.min(result.length, resultChars)
  }
  return size + message.text.length
}

/** A message that could never fit would otherwise take all the turns before it along. */
function withoutHugeText(message: PromptMessage, maxChars: number): PromptMessage {
  const cut = (text: string) => (text.length > maxChars ? shorten(text, STUB_CHARS) : text)
  if (message.role === 'assistant') return { ...message, text: cut(message.text) }
  const content = message.content.map((part) =>
    part.type === 'text' ? { ...part, text: cut(part.text) } : part,
  )
  return { ...message, content }
}

/** Gives out the room beyond the stubs: to the newest step first, and evenly within a step. */
function shortenResults(messages: PromptMessage[], room: number): PromptMessage[] {
  function share(calls: AnsweredCall[]): AnsweredCall[] {
    const allowed = new Map<AnsweredCall, number>()
    const shortestFirst = calls.toSorted((a, b) => a.result.length - b.result.length)
    for (const [index, call] of shortestFirst.entries()) {
      const fair = Math.floor(room / (calls.length - index))
      const extra = Math.max(0, Math.min(call.result.length - STUB_CHARS, fair))
      allowed.set(call, STUB_CHARS + extra)
      room -= extra
    }
    return calls.map((call) => ({ ...call, result: shorten(call.result, allowed.get(call)!) }))
  }
  return messages
    .toReversed()
    .map((message) =>
      message.role === 'user' ? message : { ...message, calls: share(message.calls) },
    )
    .reverse()
}
