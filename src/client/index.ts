/**
 * The chat as a store, for any framework or none.
 *
 * @example
 * ```ts
 * import { createChatClient } from 'backchannel/client'
 *
 * const chat = createChatClient()
 * chat.initialize({ url: 'https://assistant.example.com', metadata: { mcp__ticketId: 42 } })
 * chat.subscribe(() => console.log(chat.getSnapshot().messages))
 * await chat.send('Summarize this ticket')
 * ```
 * @module
 */
export type { AppCall, AppContent, AppResult, AppView } from '../protocol/apps.ts'
export { createChatClient } from './client.ts'
export { ChatError, type ChatErrorCode } from './errors.ts'
export type * from './types.ts'
