<script setup lang="ts">
import { computed } from 'vue'
import type { Report } from '../api.ts'

const { reports } = defineProps<{ reports: Report[] }>()
const calls = computed(() => reports.flatMap(({ call }) => call ?? []))
const runs = computed(() => reports.flatMap(({ usage }) => usage ?? []))
const total = (count: 'inputTokens' | 'outputTokens') =>
  runs.value.reduce((sum, usage) => sum + (usage[count] ?? 0), 0).toLocaleString('en')
</script>

<template>
  <section class="card ledger" aria-labelledby="ledger">
    <h2 id="ledger">Usage and audit trail</h2>
    <p v-if="runs.length > 0">
      {{ runs.length }} {{ runs.length === 1 ? 'run' : 'runs' }}: {{ total('inputTokens') }} tokens
      in, {{ total('outputTokens') }} out
      <span v-if="runs.some(({ estimated }) => estimated)" class="muted">(estimated)</span>
    </p>
    <p v-else class="muted">Nothing yet.</p>
    <ol v-if="calls.length > 0" reversed tabindex="0" aria-label="Calls, latest first">
      <li v-for="(call, index) in calls.toReversed()" :key="index">
        <code>{{ call.tool }}</code> on {{ call.assessmentId ?? 'a record' }}:
        {{ call.decision === 'approved' ? 'approved, ' : '' }}{{ call.outcome }}
      </li>
    </ol>
  </section>
</template>
