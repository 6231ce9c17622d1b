<script setup lang="ts">
import { computed, ref, watch } from 'vue'
import { useChatService } from '../../src/ui/vue.ts'
import type { Received } from '../api.ts'
import { loadReceived } from './backend.ts'
import LedgerView from './LedgerView.vue'

const props = defineProps<{ id: string }>()
const { threadId, status, messages, progress } = useChatService()
const received = ref<Received>()
const toModel = computed(() => received.value?.model.at(-1)?.body)
const toServer = computed(() => received.value?.mcp.at(-1)?.body)
const modelSawId = computed(() =>
  new RegExp(`\\b${props.id}\\b`).test(JSON.stringify(toModel.value)),
)

/** The call as indented JSON, without the keys that the protocol itself puts in `_meta`. */
const callLines = computed(() => {
  const ownKeys = (key: string, value: unknown) =>
    /^(io\.modelcontextprotocol\/|(progressToken|traceparent)$)/.test(key) ? undefined : value
  return JSON.stringify(toServer.value?.params ?? {}, ownKeys, 2).split('\n')
})

const lastMessages = computed(() => (toModel.value?.messages ?? toModel.value?.input)?.slice(-6))

/** The words in a message, part, call or result, whichever format it is of. */
function summarize(value: unknown): string {
  if (typeof value !== 'object' || !value) return `${value ?? ''}`
  if (Array.isArray(value)) return value.map(summarize).join(' ')
  const {
    name,
    text,
    content,
    output,
    tool_calls,
    function: call,
  } = value as Record<string, unknown>
  return name ? `calls ${name}` : summarize([text ?? content ?? output, tool_calls ?? call]).trim()
}

watch(threadId, () => (received.value = undefined))
watch(
  [threadId, status, progress, () => messages.value.length],
  (_now, _before, onCleanup) => {
    let isCurrent = true
    async function load() {
      const latest = await loadReceived(threadId.value)
      if (isCurrent) received.value = latest
    }
    void load()
    // The hooks report a moment after the run's last event.
    const again = setTimeout(load, 500)
    onCleanup(() => {
      isCurrent = false
      clearTimeout(again)
    })
  },
  { immediate: true },
)
</script>

<template>
  <div class="received">
    <section class="card" aria-labelledby="to-server">
      <h2 id="to-server">The MCP server received</h2>
      <template v-if="toServer">
        <span class="tag good">
          assessmentId {{ toServer.params._meta?.assessmentId }}, in _meta
        </span>
        <pre><component
          :is="line.includes('assessmentId') ? 'mark' : 'span'"
          v-for="(line, index) in callLines"
          :key="index"
        >{{ line }}</component></pre>
        <details>
          <summary>The whole request</summary>
          <pre>{{ toServer }}</pre>
        </details>
      </template>
      <p v-else class="muted">Nothing yet. Ask something in the chat.</p>
    </section>
    <section class="card" aria-labelledby="to-model">
      <h2 id="to-model">The model received</h2>
      <template v-if="toModel">
        <span v-if="modelSawId" class="tag high">{{ id }} is in a message</span>
        <span v-else class="tag good">No {{ id }} anywhere</span>
        <dl>
          <template v-for="(message, index) in lastMessages" :key="index">
            <dt>{{ message.role ?? message.type }}</dt>
            <dd>{{ summarize(message) }}</dd>
          </template>
        </dl>
        <details>
          <summary>The whole request</summary>
          <pre>{{ toModel }}</pre>
        </details>
      </template>
      <p v-else class="muted">Nothing yet.</p>
    </section>
    <LedgerView :reports="received?.reports ?? []" />
  </div>
</template>
