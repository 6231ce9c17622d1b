<script setup lang="ts">
import type { ToolCall, ToolMessage } from '@ag-ui/core'
import { computed } from 'vue'
import { describeCall } from '../../client/tool-calls.ts'
import { useWidget, type ToolCallView } from './context.ts'
import PauseCard from './PauseCard.vue'

const props = defineProps<{
  call: ToolCall
  result?: ToolMessage
  /** Whether the call belongs to the step that is under way. */
  live: boolean
}>()
const { chat, toolCard: Card } = useWidget()

const view = computed<ToolCallView>(() => {
  const call = describeCall(props.call, props.result)
  const state = stateOf(call.error)
  return {
    ...call,
    state,
    progress: state === 'running' ? chat.progress.value[call.id] : undefined,
  }
})
const interrupts = computed(() =>
  props.live ? chat.interrupts.value.filter(({ toolCallId }) => toolCallId === props.call.id) : [],
)

function stateOf(error?: string): ToolCallView['state'] {
  if (error === 'declined') return 'declined'
  if (error === 'not_run') return 'notRun'
  if (props.result) return error ? 'failed' : 'done'
  if (!props.live) return 'stopped'
  if (interrupts.value.length > 0) return 'paused'
  // The answers to a step's pauses are sent together.
  return chat.interrupts.value.length > 0 ? 'queued' : 'running'
}
</script>

<template>
  <Card :call="view" />
  <PauseCard v-for="interrupt in interrupts" :key="interrupt.id" :interrupt :call="view" />
</template>
