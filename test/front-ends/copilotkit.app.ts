import { ɵgetAgentInterruptState as interruptStateOf } from '@copilotkit/core'
import { agent, copilotkit } from 'docs'

export { decide, send } from 'docs'
export const isIdle = () => !agent.isRunning
export const transcript = () => JSON.stringify(agent.messages)

/** The logic behind CopilotKit's interrupt UI, which also writes the answer down as a result. */
export function decideThroughUi(approved) {
  const { resume, toolResults } = interruptStateOf(agent).resolve({ approved })
  for (const result of toolResults) {
    agent.addMessage({ id: crypto.randomUUID(), role: 'tool', ...result })
  }
  return copilotkit.runAgent({ agent, resume })
}
