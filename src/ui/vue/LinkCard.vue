<script setup lang="ts">
import type { Interrupt } from '../../protocol/events.ts'
import { fill } from '../strings.ts'
import type { ToolCallView } from '../types.ts'
import { hostOf } from './content.ts'
import { useWidget } from './context.ts'

const { interrupt } = defineProps<{ interrupt: Interrupt; call: ToolCallView }>()
const { chat, strings } = useWidget()
const url = String(interrupt.metadata?.url)
const host = hostOf(url)
</script>

<template>
  <div class="bc-pause">
    <strong>{{ interrupt.message }}</strong>
    <small class="bc-muted">{{ call.server }} · {{ call.name }}</small>
    <small class="bc-muted">{{ url }}</small>
    <div class="bc-actions">
      <a
        v-if="host"
        class="bc-button bc-primary"
        :href="url"
        target="_blank"
        rel="noopener noreferrer"
      >
        {{ fill(strings.openLink, host) }}
      </a>
      <button type="button" class="bc-button" @click="chat.respond(interrupt.id, {})">
        {{ strings.done }}
      </button>
      <button type="button" class="bc-button" @click="chat.respond(interrupt.id)">
        {{ strings.decline }}
      </button>
    </div>
  </div>
</template>
