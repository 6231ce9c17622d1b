import type { AdapterYieldChunk as Chunk } from '@tanstack/ai'

/**
 * Each event costs far more than its text. The window starts at about a frame, and widens as the
 * answer runs ahead of the person who reads it.
 */
const WINDOW_MS = { first: 20, step: 10, widest: 100 }
/** A delta that took this long to come was waited for: none is queued behind it. */
const CAUGHT_UP_MS = 2

type Delta = Extract<Chunk, { delta: string }>

/**
 * Passes chunks on, with at most one delta a window for each message or call.
 * The first delta of each, and any that follows a quiet window, goes at once.
 */
export function createDeltaMerger(pass: (chunk: Chunk) => void) {
  let last: Delta | undefined
  let held: Delta | undefined
  let timer: number | null = null
  let windowMs = WINDOW_MS.first
  let readyAt = 0
  let resume: (() => void) | undefined

  function passDelta(delta: Delta): void {
    pass(delta)
    last = delta
    timer ??= setTimeout(closeWindow, windowMs)
  }

  function closeWindow(): void {
    timer = null
    windowMs = Math.min(windowMs + WINDOW_MS.step, WINDOW_MS.widest)
    release()
    readyAt = Date.now()
    resume?.()
  }

  /** Waking for each token costs more than all else, so a long text is read once a window. */
  function rest(): Promise<void> | undefined {
    const waitedMs = Date.now() - readyAt
    readyAt += waitedMs
    if (windowMs < WINDOW_MS.widest || waitedMs < CAUGHT_UP_MS) return undefined
    return new Promise((resolve) => (resume = resolve))
  }

  function release(): void {
    if (held) passDelta(held)
    held = undefined
  }

  return {
    /** The caller reads no further until a promise that this returns has settled. */
    push(chunk: Chunk): Promise<void> | undefined {
      if (!isDelta(chunk)) {
        release()
        pass(chunk)
      } else if (
        timer !== null &&
        last?.type === chunk.type &&
        targetOf(last) === targetOf(chunk)
      ) {
        held = held ? { ...chunk, delta: held.delta + chunk.delta } : chunk
        if (chunk.type === 'TEXT_MESSAGE_CONTENT') return rest()
      } else {
        release()
        if (chunk.delta) passDelta(chunk)
      }
      return undefined
    },
    end(): void {
      release()
      clearTimeout(timer)
      resume?.()
    },
  }
}

function isDelta(chunk: Chunk): chunk is Delta {
  return (
    chunk.type === 'TEXT_MESSAGE_CONTENT' ||
    chunk.type === 'REASONING_MESSAGE_CONTENT' ||
    chunk.type === 'TOOL_CALL_ARGS'
  )
}

function targetOf(delta: Delta): unknown {
  return 'toolCallId' in delta ? delta.toolCallId : 'messageId' in delta && delta.messageId
}
