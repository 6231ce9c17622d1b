import type { ResumeEntry } from '@ag-ui/core'
import type { ToolDefinition } from '../model/model.ts'
import type { User } from '../config/options.ts'
import type { PageContextEntry } from '../config/page-context.ts'
import type { Metadata } from '../metadata/index.ts'
import type { Message } from '../protocol/events.ts'

/** A validated run. Plain JSON, so it can cross to a Durable Object. */
export interface RunRequest {
  threadId: string
  runId: string
  messages: Message[]
  pageTools: ToolDefinition[]
  /** The entries of `context` that `MODEL_CONTEXT` lets the model see. */
  pageContext?: PageContextEntry[]
  resume: ResumeEntry[]
  /** The browser's fields and the pins. */
  metadata: Metadata
  user: User | undefined
  /** The `iss` of the user's token. */
  issuer?: string
  /** The caller's bearer token, for servers with `auth: "user"`. */
  userToken: string | undefined
  traceparent: string | undefined
}
