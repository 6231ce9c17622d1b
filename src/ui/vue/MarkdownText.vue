<script setup lang="ts">
import { watch } from 'vue'
import { markdown } from './markdown.ts'

const props = defineProps<{
  text: string
  /** Whether more text may follow. */
  streaming?: boolean
}>()
const { module, isMissing, load } = markdown
watch(() => props.streaming, load, { immediate: true })
</script>

<template>
  <component :is="module.default" v-if="module" :text :streaming />
  <div v-else-if="isMissing" class="bc-plain" dir="auto">{{ text }}</div>
  <div v-else aria-busy="true" />
</template>
