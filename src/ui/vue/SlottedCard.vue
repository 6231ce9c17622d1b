<script lang="ts">
let slotsMade = 0
</script>

<script setup lang="ts">
import { h, onUnmounted, shallowRef, watch } from 'vue'
import type { ToolCallView } from '../types.ts'
import ToolCard from './ToolCard.vue'

const props = defineProps<{
  call: ToolCallView
  report: (slot: string, call?: ToolCallView) => void
}>()
const name = `tool-${++slotsMade}`
const isFilled = shallowRef(false)

watch(
  () => props.call,
  (call) => props.report(name, call),
  { immediate: true },
)
onUnmounted(() => props.report(name))

const onSlotchange = ({ target }: Event) =>
  (isFilled.value = (target as HTMLSlotElement).assignedNodes().length > 0)
// The browser's own element, which a template would take for a Vue slot.
const NativeSlot = () => h('slot', { name, class: 'bc-own-card', onSlotchange })
</script>

<template>
  <NativeSlot />
  <ToolCard v-if="!isFilled" :call />
</template>
