<script setup lang="ts">
import { computed } from 'vue'
import ChatMessage from './ChatMessage.vue'
import { useWidget } from './context.ts'
import { useGradualLimit } from './gradual.ts'
import { markdown } from './markdown.ts'
import { toRows } from './rows.ts'
import ToolCall from './ToolCall.vue'

const ROWS_PER_FRAME = 16

const { chat } = useWidget()
const rows = computed(() => toRows(chat.messages.value))
const liveMessage = computed(() =>
  chat.status.value === 'idle' ? undefined : rows.value.at(-1)?.message,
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
    <template v-for="{ key, message, call, result } in rows.slice(undrawn)" :key>
      <ToolCall v-if="call" :call :result :live="message === liveMessage" />
      <ChatMessage v-else :message :streaming="message === liveMessage" />
    </template>
  </div>
</template>
