import type { AdapterYieldChunk as Chunk } from '@tanstack/ai'

/** About a frame: too short to see, and long enough to save most of the cost of each event. */
const WINDOW_MS = 20

type Delta = Extract<Chunk, { delta: string }>

/**
 * Passes chunks on, with at most one delta a window for each message or call.
 * The first delta of each, and any that follows a quiet window, goes at once.
 */
export function createDeltaMerger(pass: (chunk: Chunk) => void) {
  let last: Delta | undefined
  let held: Delta | undefined
  let timer: number | null = null

  function passDelta(delta: Delta): void {
    pass(delta)
    last = delta
    timer ??= setTimeout(closeWindow, WINDOW_MS)
  }

  function closeWindow(): void {
    timer = null
    release()
  }

  function release(): void {
    if (held) passDelta(held)
    held = undefined
  }

  return {
    push(chunk: Chunk): void {
      if (!isDelta(chunk)) {
        release()
        pass(chunk)
      } else if (
        timer !== null &&
        last?.type === chunk.type &&
        targetOf(last) === targetOf(chunk)
      ) {
        held = held ? { ...chunk, delta: held.delta + chunk.delta } : chunk
      } else {
        release()
        if (chunk.delta) passDelta(chunk)
      }
    },
    end(): void {
      release()
      clearTimeout(timer)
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
