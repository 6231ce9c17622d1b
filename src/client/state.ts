import { shallowReactive } from 'vue'
import type { RunEvent } from '../protocol/events.ts'
import { applyEvent } from '../protocol/transcript.ts'
import { ChatError } from './errors.ts'
import type { ChatState, ChatStatus } from './types.ts'

export function createState(threadId: string): ChatState {
  return shallowReactive<ChatState>({
    threadId,
    messages: [],
    status: 'idle',
    error: undefined,
    interrupts: [],
    progress: {},
    notices: [],
    draft: shallowReactive({ text: '', images: [] }),
  })
}

export function isBusy(status: ChatStatus): boolean {
  return status !== 'idle' && status !== 'paused'
}

/** Busy with a run. A chat that is only loading takes a message, and sends it afterwards. */
export function isAnswering(status: ChatStatus): boolean {
  return isBusy(status) && status !== 'loading'
}

export function receiveEvent(state: ChatState, event: RunEvent): void {
  switch (event.type) {
    case 'RUN_STARTED':
      Object.assign(state, { status: 'running', interrupts: [], progress: {}, notices: [] })
      break
    case 'MESSAGES_SNAPSHOT': {
      // Messages that are already shown keep their identity, and so are not rendered again.
      const shown = state.messages
      state.messages = event.messages.map((message, index) => {
        const twin = shown[index]
        return twin && JSON.stringify(twin) === JSON.stringify(message) ? twin : message
      })
      break
    }
    case 'CUSTOM':
      if (event.name !== 'tool_progress') state.notices = [...state.notices, event]
      else state.progress = { ...state.progress, [event.value.toolCallId]: event.value }
      break
    case 'RUN_FINISHED':
      if (event.outcome?.type === 'interrupt') state.interrupts = event.outcome.interrupts
      break
    case 'RUN_ERROR':
      state.error = new ChatError(event.code, event.message)
      break
    default: {
      const messages = [...state.messages]
      if (applyEvent(messages, event) !== undefined) state.messages = messages
    }
  }
}
