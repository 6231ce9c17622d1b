<script setup lang="ts">
import { Icon, type IconName } from './icons.ts'

defineProps<{ icon: IconName; label: string }>()
</script>

<template>
  <button type="button" class="bc-icon-button" :aria-label="label" :title="label">
    <Icon :name="icon" />
  </button>
</template>
