import type { ResumeEntry } from '@ag-ui/core'
import type { ToolDefinition } from '../model/model.ts'
import type { User } from '../config/options.ts'
import type { PageContextEntry } from '../config/page-context.ts'
import type { Metadata } from '../metadata/index.ts'
import type { AppCall } from '../protocol/apps.ts'
import type { Message } from '../protocol/events.ts'

/** Who asks, and about what. It is all that a call to a tool needs. */
export interface CallerRequest {
  threadId: string
  runId: string
  /** The browser's fields and the pins. */
  metadata: Metadata
  user: User | undefined
  /** The `iss` of the user's token. */
  issuer?: string
  /** The caller's bearer token, for servers with `auth: "user"`. */
  userToken: string | undefined
  traceparent: string | undefined
}

/** A validated run. Plain JSON, so it can cross to a Durable Object. */
export interface RunRequest extends CallerRequest {
  messages: Message[]
  pageTools: ToolDefinition[]
  /** The entries of `context` that `MODEL_CONTEXT` lets the model see. */
  pageContext?: PageContextEntry[]
  resume: ResumeEntry[]
  /** In a thread: a view's call, which the run makes in place of asking the model. */
  appCall?: AppCall
}
