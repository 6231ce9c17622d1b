<script setup lang="ts">
import { computed } from 'vue'
import AnswerEnd from './AnswerEnd.vue'
import ChatMessage from './ChatMessage.vue'
import { useWidget } from './context.ts'
import { useGradualLimit } from './gradual.ts'
import { markdown } from './markdown.ts'
import { toRows } from './rows.ts'
import ToolCall from './ToolCall.vue'
import UserMessage from './UserMessage.vue'

const ROWS_PER_FRAME = 16

const { chat } = useWidget()
const { messages, status, error } = chat
const rows = computed(() => toRows(messages.value, status.value === 'idle'))
const liveMessage = computed(() =>
  status.value === 'idle' ? undefined : rows.value.at(-1)?.message,
)

// Fetched while the model thinks about the first message.
void markdown.load()

// A long chat is drawn from its end.
const restored = rows.value.length
const limit = useGradualLimit(() => restored, ROWS_PER_FRAME)
const undrawn = computed(() => Math.max(0, restored - limit.value))
</script>

<template>
  <div :aria-busy="undrawn > 0">
    <template v-for="{ key, message, call, result, editable, answer } in rows.slice(undrawn)" :key>
      <AnswerEnd v-if="answer" :answer :can-retry="!error && answer === rows.at(-1)?.answer" />
      <UserMessage v-else-if="message.role === 'user'" :message :editable />
      <ToolCall v-else-if="call" :call :result :live="message === liveMessage" />
      <ChatMessage v-else :message :streaming="message === liveMessage" />
    </template>
  </div>
</template>
