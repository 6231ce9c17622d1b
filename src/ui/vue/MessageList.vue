<script setup lang="ts">
import { computed } from 'vue'
import ChatTurn from './ChatTurn.vue'
import { useWidget } from './context.ts'
import { useGradualLimit } from './gradual.ts'
import { markdown } from './markdown.ts'
import { toTurns } from './turns.ts'

const TURNS_PER_FRAME = 5

const { chat } = useWidget()
const turns = computed(() => toTurns(chat.messages.value))
const lastWrite = computed(() => turns.value.findLastIndex(({ hasWrite }) => hasWrite))

// Fetched while the model thinks about the first message.
void markdown.load()

// A long chat is drawn from its end.
const restored = turns.value.length
const limit = useGradualLimit(() => restored, TURNS_PER_FRAME)
const undrawn = computed(() => Math.max(0, restored - limit.value))
</script>

<template>
  <div :aria-busy="undrawn > 0">
    <ChatTurn
      v-for="(turn, index) in turns.slice(undrawn)"
      :key="turn.key"
      :turn
      :editable="undrawn + index > lastWrite"
      :is-last="turn === turns.at(-1)"
    />
  </div>
</template>
