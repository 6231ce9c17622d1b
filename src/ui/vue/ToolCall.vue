<script setup lang="ts">
import type { ToolCall, ToolMessage } from '@ag-ui/core'
import { computed } from 'vue'
import { isBusy } from '../../client/state.ts'
import { describeCall, isInDoubt } from '../../client/tool-calls.ts'
import type { Interrupt } from '../../protocol/events.ts'
import type { ToolCallView } from '../types.ts'
import ConnectCard from './ConnectCard.vue'
import { useWidget } from './context.ts'
import LinkCard from './LinkCard.vue'
import PauseCard from './PauseCard.vue'

const props = defineProps<{
  call: ToolCall
  result?: ToolMessage
  /** Whether the call belongs to the step that is under way. */
  live: boolean
}>()
const { chat, strings, toolCard: Card } = useWidget()

const view = computed<ToolCallView>(() => {
  const call = describeCall(props.call, props.result)
  const state = stateOf(call.error)
  return {
    ...call,
    state,
    mayHaveRun: isInDoubt(props.call, props.result) && (!!props.result || isOver()),
    progress: state === 'running' ? chat.progress.value[call.id] : undefined,
  }
})
const interrupts = computed(() =>
  props.live ? chat.interrupts.value.filter(({ toolCallId }) => toolCallId === props.call.id) : [],
)

/** While a run is starting, the result of a call that was left waiting may be on its way. */
const isOver = () => !props.live && !isBusy(chat.status.value)

/** Several calls may wait for one account, which gets one card. */
const isFirstOfServer = ({ id, reason, metadata }: Interrupt) =>
  chat.interrupts.value.find(
    (each) => each.reason === reason && each.metadata?.server === metadata?.server,
  )?.id === id

function stateOf(error?: string): ToolCallView['state'] {
  if (error === 'declined') return 'declined'
  if (error === 'not_run') return 'notRun'
  if (error === 'tool_interrupted') return 'stopped'
  if (props.result) return error && error !== 'result_withheld' ? 'failed' : 'done'
  if (!props.live) return 'stopped'
  if (interrupts.value.length > 0) return 'paused'
  // The answers to a step's pauses are sent together.
  return chat.interrupts.value.length > 0 ? 'queued' : 'running'
}
</script>

<template>
  <Card :call="view" />
  <!-- Outside the card, so that an application's own card cannot hide it. -->
  <p v-if="view.mayHaveRun" class="bc-notice">{{ strings.checkAction }}</p>
  <template v-for="interrupt in interrupts" :key="interrupt.id">
    <template v-if="interrupt.reason === 'authorization_required'">
      <ConnectCard v-if="isFirstOfServer(interrupt)" :interrupt />
    </template>
    <LinkCard v-else-if="interrupt.reason === 'url_required'" :interrupt :call="view" />
    <PauseCard v-else :interrupt :call="view" />
  </template>
</template>
