<script setup lang="ts">
import type { ContentPart } from '@ag-ui/core'
import { computed, shallowRef } from 'vue'
import { filenameOf } from '../../protocol/attachments.ts'
import { useWidget } from './context.ts'
import { Icon } from './icons.ts'

const props = defineProps<{ part: ContentPart }>()
const { chat, strings } = useWidget()
const name = computed(() => filenameOf(props.part))
const hasFailed = shallowRef(false)

/** A stored file is fetched only now. */
async function download() {
  const href = await chat.loadMedia(props.part).catch(() => undefined)
  hasFailed.value = !href
  if (href) Object.assign(document.createElement('a'), { href, download: name.value ?? '' }).click()
}
</script>

<template>
  <button type="button" class="bc-chip" :title="strings.download" @click="download">
    <Icon name="file" />
    <bdi>{{ name ?? strings.download }}</bdi>
  </button>
  <small v-if="hasFailed" class="bc-danger" role="alert">{{ strings.mediaFailed }}</small>
</template>
