<script setup lang="ts">
import { shallowRef } from 'vue'
import type { Message } from '../../protocol/events.ts'
import { useWidget } from './context.ts'
import { Icon } from './icons.ts'
import MarkdownText from './MarkdownText.vue'

defineProps<{ message: Message; streaming: boolean }>()
const { strings } = useWidget()
const opened = shallowRef(false)
</script>

<template>
  <div v-if="message.role === 'assistant'" class="bc-assistant">
    <span class="bc-hidden">{{ strings.title }}: </span>
    <MarkdownText
      :text="message.content ?? ''"
      :streaming="streaming && !message.toolCalls?.length"
    />
  </div>
  <details v-else-if="message.role === 'reasoning'" class="bc-reasoning" @toggle="opened = true">
    <summary>{{ strings.reasoning }}<Icon name="chevron" /></summary>
    <MarkdownText v-if="opened" :text="message.content" :streaming />
  </details>
</template>
