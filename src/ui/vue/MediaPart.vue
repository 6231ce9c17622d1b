<script setup lang="ts">
import type { ContentPart } from '@ag-ui/core'
import { computed, shallowRef, watch } from 'vue'
import { inlineUrlOf } from '../../client/media.ts'
import { useWidget } from './context.ts'

const props = defineProps<{ part: ContentPart }>()
const { chat, strings } = useWidget()
const placeholder = shallowRef<HTMLElement>()
const loaded = shallowRef<string>()
const hasFailed = shallowRef(false)
const src = computed(() => inlineUrlOf(props.part) ?? loaded.value)
watch(
  () => props.part,
  () => (loaded.value = undefined),
)

async function load() {
  hasFailed.value = false
  const { part } = props
  const url = await chat.loadMedia(part).catch(() => void (hasFailed.value = true))
  if (part === props.part) loaded.value = url
}

// A long chat can hold hundreds of pictures, so each is fetched only when it scrolls into view.
watch([placeholder, () => props.part], ([element], _, onCleanup) => {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return
    observer.disconnect()
    void load()
  })
  if (element) observer.observe(element)
  onCleanup(() => observer.disconnect())
})
</script>

<template>
  <div v-if="!src" ref="placeholder" class="bc-media bc-placeholder">
    {{ hasFailed ? strings.mediaFailed : strings.loading }}
    <button v-if="hasFailed" type="button" class="bc-button" @click="load">
      {{ strings.retry }}
    </button>
  </div>
  <img v-else-if="part.type === 'image'" class="bc-media" :src :alt="strings.image" />
  <audio v-else class="bc-media" :src controls />
</template>
