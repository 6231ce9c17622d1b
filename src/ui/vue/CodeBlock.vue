<script setup lang="ts">
import CopyButton from './CopyButton.vue'

defineProps<{ code: string; language?: string }>()
</script>

<template>
  <div class="bc-code">
    <div class="bc-code-bar">
      <span>{{ language }}</span>
      <CopyButton :text="code" />
    </div>
    <pre tabindex="0"><code>{{ code }}</code></pre>
  </div>
</template>
