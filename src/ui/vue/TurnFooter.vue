<script setup lang="ts">
import { computed } from 'vue'
import { isBusy } from '../../client/state.ts'
import { fill } from '../strings.ts'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'
import { errorAtLastEdit } from './form-memory.ts'

const { chat, strings } = useWidget()
const { status, error, notices, retry } = chat
// Once a form is edited, repeating its request would send the old values.
const isFormEdited = computed(() => error.value === errorAtLastEdit.value)

function describe(notice: (typeof notices.value)[number]): string {
  const { serverDown, historyTrimmed, contentSkipped } = strings.value
  if (notice.name === 'server_unavailable') return fill(serverDown, notice.value.server)
  return notice.name === 'history_trimmed' ? historyTrimmed : contentSkipped
}
</script>

<template>
  <p v-for="(notice, index) in notices" :key="index" class="bc-notice">
    {{ describe(notice) }}
  </p>
  <ErrorNote v-if="error" :error :retry="isFormEdited ? undefined : retry" />
  <div v-else-if="isBusy(status)" class="bc-turn-end" aria-hidden="true">
    <i v-for="dot in 3" :key="dot" class="bc-dot" />
    <span v-if="status === 'reconnecting'" class="bc-muted">{{ strings.reconnecting }}</span>
  </div>
</template>
