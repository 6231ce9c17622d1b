<script setup lang="ts">
import type { ContentPart } from '@ag-ui/core'
import { mediaOf } from './content.ts'
import { useWidget } from './context.ts'

defineProps<{ content?: string | ContentPart[] }>()
const { strings } = useWidget()
</script>

<template>
  <template v-for="({ type, src }, index) in mediaOf(content)" :key="index">
    <img v-if="type === 'image'" class="bc-media" :src :alt="strings.image" />
    <audio v-else-if="type === 'audio'" class="bc-media" :src controls />
    <a v-else class="bc-media" :href="src" download>{{ strings.download }}</a>
  </template>
</template>
