export type {
  BeforeRunContext,
  FeedbackReport,
  HookContext,
  LocalTool,
  LocalToolContext,
  RunReport,
  ToolCallInfo,
  ToolCallReport,
  ToolResult,
  ToolResultContext,
} from './config/hooks.ts'
export type { Limits } from './config/limits.ts'
export type {
  AiSdkModel,
  AppOptions,
  ApprovalMode,
  Budgets,
  JwtOptions,
  McpServerOptions,
  ModelApi,
  ModelEndpoint,
  ModelOption,
  PerUser,
  RequestMetaHook,
  User,
  UserContext,
} from './config/options.ts'
export { createApp, type App } from './http/app.ts'
export type { JsonValue, Metadata } from './metadata/index.ts'
export type { RefusalCode, RunErrorCode, ServerFault, ToolErrorCode } from './protocol/codes.ts'
export type { RunEvent } from './protocol/events.ts'
export { RunRefusal } from './run/before-run.ts'
export { Pauses } from './storage/pauses.ts'
export { ThreadList } from './storage/thread-list.ts'
export { Thread } from './storage/thread.ts'
export { ToolError } from './util/errors.ts'
