<script setup lang="ts">
import { shallowRef } from 'vue'
import { useWidget } from './context.ts'
import IconButton from './IconButton.vue'

const props = defineProps<{ text: string }>()
const { strings } = useWidget()
const copied = shallowRef(false)

async function copy() {
  try {
    await navigator.clipboard.writeText(props.text)
  } catch {
    // Pages on plain HTTP have no clipboard API.
    const supply = (event: ClipboardEvent) => {
      event.clipboardData?.setData('text/plain', props.text)
      event.preventDefault()
    }
    document.addEventListener('copy', supply)
    const succeeded = document.execCommand('copy')
    document.removeEventListener('copy', supply)
    if (!succeeded) return
  }
  copied.value = true
  setTimeout(() => (copied.value = false), 1500)
}
</script>

<template>
  <IconButton
    :icon="copied ? 'check' : 'copy'"
    :label="copied ? strings.copied : strings.copy"
    @click="copy"
  />
</template>
