<script setup lang="ts">
import { computed, onMounted, onUpdated, shallowRef } from 'vue'
import ChatMessage from './ChatMessage.vue'
import { useWidget } from './context.ts'
import { toRows } from './rows.ts'
import ToolCall from './ToolCall.vue'

const ROWS_PER_FRAME = 24

const { chat } = useWidget()
const rows = computed(() => toRows(chat.messages.value))
const liveMessage = computed(() =>
  chat.status.value === 'idle' ? undefined : rows.value.at(-1)?.message,
)

// A long chat is drawn from its end, a little in each frame, so that opening it blocks nothing.
const undrawn = shallowRef(Math.max(0, rows.value.length - ROWS_PER_FRAME))
let frame = 0
function drawMore() {
  cancelAnimationFrame(frame)
  if (undrawn.value === 0) return
  frame = requestAnimationFrame(() => (undrawn.value = Math.max(0, undrawn.value - ROWS_PER_FRAME)))
}
onMounted(drawMore)
onUpdated(drawMore)
</script>

<template>
  <div :aria-busy="undrawn > 0">
    <template v-for="{ key, message, call, result } in rows.slice(undrawn)" :key>
      <ToolCall v-if="call" :call :result :live="message === liveMessage" />
      <ChatMessage v-else :message />
    </template>
  </div>
</template>
