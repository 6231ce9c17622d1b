<script setup lang="ts">
import type { Interrupt } from '../../protocol/events.ts'
import { fill } from '../strings.ts'
import ConnectButton from './ConnectButton.vue'
import { useWidget } from './context.ts'

const { interrupt } = defineProps<{ interrupt: Interrupt }>()
const { chat, strings } = useWidget()
const server = String(interrupt.metadata?.server)
// If the last answer failed, giving it again by itself would go round in a circle.
const checkFirst = !chat.error.value

/** One sign-in serves every call that waits for this server. */
function answerAll(payload?: object) {
  for (const { id, reason, metadata } of chat.interrupts.value)
    if (reason === interrupt.reason && metadata?.server === server) void chat.respond(id, payload)
}
</script>

<template>
  <div class="bc-pause">
    <strong>{{ fill(strings.connectTitle, server) }}</strong>
    <span v-if="interrupt.metadata?.description">{{ interrupt.metadata.description }}</span>
    <div class="bc-actions">
      <ConnectButton :server :check-first @ready="answerAll({})">
        <button type="button" class="bc-button" @click="answerAll()">{{ strings.decline }}</button>
      </ConnectButton>
    </div>
  </div>
</template>
