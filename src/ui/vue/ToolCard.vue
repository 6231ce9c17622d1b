<script setup lang="ts">
import { shallowRef } from 'vue'
import { textOf } from '../../client/draft.ts'
import { formatJson, humanize } from './content.ts'
import type { ToolCallView } from '../types.ts'
import { useWidget } from './context.ts'
import { Icon, type IconName } from './icons.ts'
import MediaParts from './MediaParts.vue'

const ICONS: Partial<Record<ToolCallView['state'], IconName>> = {
  running: 'spinner',
  paused: 'clock',
  queued: 'clock',
  done: 'check',
  failed: 'close',
}

defineProps<{ call: ToolCallView }>()
const { strings } = useWidget()
// A result can be very long, and most are never opened.
const opened = shallowRef(false)
</script>

<template>
  <div class="bc-tool" :data-state="call.state">
    <details @toggle="opened = true">
      <summary>
        <Icon :name="ICONS[call.state] ?? 'minus'" />
        <span class="bc-tool-name">{{ call.title ?? humanize(call.name) }}</span>
        <span class="bc-muted">{{ strings[call.mayHaveRun ? 'mayHaveRun' : call.state] }}</span>
        <Icon name="chevron" />
      </summary>
      <dl v-if="opened" class="bc-values">
        <dt>{{ strings.input }}</dt>
        <dd>
          <pre tabindex="0">{{ call.args ? formatJson(call.args) : '…' }}</pre>
        </dd>
        <template v-if="textOf(call.result)">
          <dt>{{ strings.result }}</dt>
          <dd>
            <pre tabindex="0">{{ textOf(call.result) }}</pre>
          </dd>
        </template>
      </dl>
    </details>
    <label v-if="call.progress" class="bc-progress bc-muted">
      <progress
        v-bind="call.progress.total && { value: call.progress.progress, max: call.progress.total }"
      />
      {{ call.progress.message ?? strings.running }}
    </label>
    <MediaParts :content="call.result" />
    <pre v-if="textOf(call.userContent)" class="bc-user-content" tabindex="0" dir="auto">{{
      textOf(call.userContent)
    }}</pre>
    <MediaParts :content="call.userContent" />
  </div>
</template>
