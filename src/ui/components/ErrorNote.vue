<script setup lang="ts">
import { computed } from 'vue'
import type { ChatError } from '../../client/errors.ts'
import { explainError } from '../strings.ts'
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
    <button v-if="retry" type="button" class="bc-button" @click="retry()">
      {{ strings.retry }}
    </button>
  </div>
</template>
