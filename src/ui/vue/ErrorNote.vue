<script setup lang="ts">
import { computed } from 'vue'
import type { ChatError } from '../../client/errors.ts'
import { canRetry, explainError } from '../errors.ts'
import { useWidget } from './context.ts'

const props = defineProps<{ error: ChatError; retry?: () => unknown }>()
const { strings } = useWidget()
const words = computed(() => explainError(props.error, strings.value))
</script>

<template>
  <div class="bc-error" role="alert">
    <div>
      {{ words.summary }}
      <small>{{ words.detail }}</small>
    </div>
    <button v-if="retry && canRetry(error)" type="button" class="bc-button" @click="retry()">
      {{ strings.retry }}
    </button>
  </div>
</template>
