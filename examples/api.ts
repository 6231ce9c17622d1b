/** What the demo's backend serves to its page. */

export interface DemoConfig {
  workerUrl: string
  model: string
  scripted: boolean
  prompts: string[]
}

export interface Finding {
  key: string
  title: string
  severity: 'high' | 'medium' | 'low'
  resolved: boolean
}

export interface Assessment {
  id: string
  title: string
  vendor: string
  status: 'In review' | 'Needs action' | 'Approved'
  /** Out of 100. */
  score: number
  nextReview?: string
  /** The most severe first. */
  findings: Finding[]
}

/** A message of any built-in format, or an item of Responses. */
export interface ModelMessage {
  role?: string
  type?: string
  content?: unknown
}

/** Responses has `input` where the other formats have `messages`. */
export interface ModelRequest {
  messages?: ModelMessage[]
  input?: ModelMessage[]
  /** As the scripted model gets them. */
  tools?: { function: { name: string } }[]
}

export interface ToolCallRequest {
  method: 'tools/call'
  params: { name: string; arguments?: object; _meta?: Record<string, unknown> }
}

/** What `onToolCall` or `onRunEnd` reported. */
export interface Report {
  threadId: string
  call?: { tool: string; assessmentId: unknown; decision: string; outcome: string }
  usage?: { inputTokens?: number; outputTokens?: number; estimated?: true }
}

export interface Received {
  model: { seq: number; body: ModelRequest; traceparent: unknown }[]
  mcp: { seq: number; body: ToolCallRequest; traceparent: unknown }[]
  reports: Report[]
}
