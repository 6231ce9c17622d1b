// The types that both `backchannel/vue` and `backchannel/element` export.
export type { ChatErrorCode } from '../client/errors.ts'
export type {
  ChatStatus,
  Draft,
  PageTool,
  PastChat,
  TokenSource,
  ToolCallInfo,
} from '../client/types.ts'
export type { ChatStrings } from './strings.ts'
export type { ChatOptions, ChatService, ChatState } from './vue/service.ts'
