/**
 * The chat widget for Vue 3, and its service.
 *
 * @example
 * ```vue
 * <script setup lang="ts">
 * import { ChatWidget, useChatService } from 'backchannel/vue'
 *
 * useChatService().initialize({ url: 'https://assistant.example.com', metadata: { mcp__id: 42 } })
 * </script>
 *
 * <template><ChatWidget /></template>
 * ```
 * @module
 */
export { default as ChatWidget } from './vue/ChatWidget.vue'
export { ChatError } from '../client/errors.ts'
export { createChatService, useChatService } from './vue/service.ts'
export type * from './types.ts'
export type { ChatOptions, ChatService } from './vue/service.ts'
