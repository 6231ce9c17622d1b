<script setup lang="ts">
import type { ContentPart } from '@ag-ui/core'
import { computed } from 'vue'
import { inlineUrlOf, mediaPathOf } from '../../client/media.ts'
import FileChip from './FileChip.vue'
import MediaPart from './MediaPart.vue'

const props = defineProps<{ content?: string | ContentPart[] }>()
// A part at any other address is never fetched: that would tell its host that it was seen.
const parts = computed(() =>
  Array.isArray(props.content)
    ? props.content.filter((part) => mediaPathOf(part) ?? inlineUrlOf(part))
    : [],
)
</script>

<template>
  <template v-for="(part, index) in parts" :key="index">
    <MediaPart v-if="part.type === 'image' || part.type === 'audio'" :part />
    <FileChip v-else :part />
  </template>
</template>
