export type { Limits } from './config/limits.ts'
export type {
  AppOptions,
  JwtOptions,
  McpServerOptions,
  ModelEndpoint,
  PerUser,
  RequestMetaHook,
  User,
  UserContext,
} from './config/options.ts'
export { createApp, type App } from './http/app.ts'
export type { JsonValue, Metadata } from './metadata/index.ts'
export type { RunErrorCode, RunEvent, ServerFault, ToolErrorCode } from './protocol/events.ts'
export { Pauses } from './thread/pauses.ts'
export { ThreadList } from './thread/thread-list.ts'
export { Thread } from './thread/thread.ts'
export { ToolError } from './util/errors.ts'
