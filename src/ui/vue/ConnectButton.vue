<script setup lang="ts">
import { onMounted, onUnmounted, shallowRef } from 'vue'
import type { ConnectionStatus } from '../../protocol/connections.ts'
import { useAttempt } from './attempt.ts'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'

const POLL_MS = 1000
const WORDS = {
  waiting: 'connectWaiting',
  denied: 'connectDenied',
  failed: 'connectFailed',
} as const

const props = defineProps<{
  server: string
  /** Whether to look at once, for a sign-in that began before a reload or in another tab. */
  checkFirst?: boolean
}>()
const emit = defineEmits<{ ready: [] }>()
const { chat, strings } = useWidget()
const { failure, attempt } = useAttempt()
const state = shallowRef<ConnectionStatus['state']>('needed')
let timer: ReturnType<typeof setTimeout> | undefined
let isGone = false

// Many sign-in pages cut a popup off from its opener, so only the service can say how it went.
async function poll() {
  clearTimeout(timer)
  const status = await chat.getConnection(props.server).catch(() => undefined)
  if (isGone) return
  state.value = status?.state ?? state.value
  clearTimeout(timer)
  if (state.value === 'waiting') timer = setTimeout(poll, POLL_MS)
  if (status?.state === 'ready') emit('ready')
}

async function connect() {
  await chat.connectAccount(props.server)
  state.value = 'waiting'
  await poll()
}

onMounted(() => props.checkFirst && poll())
onUnmounted(() => {
  isGone = true
  clearTimeout(timer)
})
</script>

<template>
  <button type="button" class="bc-button bc-primary" @click="attempt(connect)">
    {{ strings.connect }}
  </button>
  <slot />
  <ErrorNote v-if="failure" :error="failure.error" />
  <small v-else class="bc-status bc-muted" role="status">
    {{ state === 'needed' || state === 'ready' ? '' : strings[WORDS[state]] }}
  </small>
</template>
