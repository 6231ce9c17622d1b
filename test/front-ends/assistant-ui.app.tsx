import { MessagePrimitive, ThreadPrimitive, useAui, useAuiEvent } from '@assistant-ui/react'
import { useAgUiInterrupts, useAgUiSubmitInterruptResponses } from '@assistant-ui/react-ag-ui'
import { Assistant, ToolCall } from 'docs'
import { flushSync } from 'react-dom'
import { createRoot } from 'react-dom/client'

const current = { runsEnded: 0, runsSeen: 0 }

function Thread() {
  current.aui = useAui()
  useAuiEvent('thread.runEnd', () => current.runsEnded++)
  current.interrupts = useAgUiInterrupts()
  current.submit = useAgUiSubmitInterruptResponses()
  return (
    <ThreadPrimitive.Messages>
      {() => <MessagePrimitive.Parts components={{ tools: { Fallback: ToolCall } }} />}
    </ThreadPrimitive.Messages>
  )
}

flushSync(() =>
  createRoot(document.body.appendChild(document.createElement('main'))).render(
    <Assistant assessmentId="123">
      <Thread />
    </Assistant>,
  ),
)

const thread = () => current.aui.thread()

export const send = (text) => thread().append(text)
export const transcript = () => JSON.stringify(thread().getState().messages)

/** React's state lags behind the runtime's, so wait until the run has been seen to end. */
export function isIdle() {
  const hasEnded = current.runsEnded > current.runsSeen && !thread().getState().isRunning
  if (hasEnded) current.runsSeen = current.runsEnded
  return hasEnded
}

export function decide(approved) {
  const label = approved ? 'Allow' : 'Decline'
  for (const button of document.querySelectorAll('button')) {
    if (button.textContent === label) button.click()
  }
}

export function approveWith(reason) {
  const message = thread().message({ index: thread().getState().messages.length - 1 })
  const { toolCallId } = current.interrupts[0]
  return message.part({ toolCallId }).respondToToolApproval({ approved: true, reason })
}

export const fillIn = (payload) =>
  current.submit([{ interruptId: current.interrupts[0].id, status: 'resolved', payload }])
