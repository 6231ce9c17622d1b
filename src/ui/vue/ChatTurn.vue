<script setup lang="ts">
import { computed } from 'vue'
import AnswerEnd from './AnswerEnd.vue'
import ChatMessage from './ChatMessage.vue'
import { useWidget } from './context.ts'
import { AppFrame } from './lazy-app.ts'
import ToolCall from './ToolCall.vue'
import type { Turn } from './turns.ts'
import UserMessage from './UserMessage.vue'

const props = defineProps<{ turn: Turn; editable: boolean; isLast: boolean }>()
const { status, error } = useWidget().chat
// Only the last turn reads the chat's state, so no other is drawn again when that changes.
const isLive = computed(() => props.isLast && status.value !== 'idle')
const liveMessage = computed(() => (isLive.value ? props.turn.rows.at(-1)?.message : undefined))
</script>

<template>
  <div class="bc-turn">
    <template v-for="{ key, message, call, result, app } in turn.rows" :key>
      <UserMessage v-if="message.role === 'user'" :message :editable />
      <template v-else-if="call">
        <ToolCall :call :result :live="message === liveMessage" />
        <AppFrame v-if="app && result" :key="app.id" :app :call :result />
      </template>
      <ChatMessage v-else :message :streaming="message === liveMessage" />
    </template>
    <AnswerEnd v-if="!isLive" :messages="turn.messages" :can-retry="isLast && !error" />
  </div>
</template>
