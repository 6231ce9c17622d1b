<script setup lang="ts">
import { computed, ref, watchEffect } from 'vue'
// An application imports these from 'backchannel/vue'.
import { ChatWidget, useChatService } from '../../src/ui/vue.ts'
import type { Assessment, DemoConfig } from '../api.ts'
import AssessmentDetails from './AssessmentDetails.vue'
import { loadAssessments } from './backend.ts'
import ReceivedView from './ReceivedView.vue'

const { config, initial } = defineProps<{ config: DemoConfig; initial: Assessment[] }>()
const assessments = ref(initial)
const hash = ref(location.hash)
addEventListener('hashchange', () => (hash.value = location.hash))
const open = computed(
  () => assessments.value.find(({ id }) => `#${id}` === hash.value) ?? assessments.value[0],
)
const openId = computed(() => open.value?.id)

// This is the whole integration.
const chat = useChatService()
watchEffect(() => {
  const id = openId.value
  chat.initialize({ url: config.workerUrl, scope: id, metadata: { mcp__assessmentId: id } })
})
chat.onToolResult(async () => (assessments.value = await loadAssessments()))
</script>

<template>
  <header>
    <h1>Backchannel</h1>
    <p>
      The open assessment’s id reaches the MCP server, and never the model.
      <span class="muted">
        Model: {{ config.scripted ? 'a scripted stand-in, not an AI' : config.model }}.
      </span>
    </p>
  </header>
  <main v-if="open">
    <div class="app">
      <nav class="card" aria-label="Assessments">
        <h2>Vendor assessments</h2>
        <a
          v-for="{ id, title } in assessments"
          :key="id"
          :href="`#${id}`"
          :aria-current="id === open.id"
        >
          {{ title }} <code>{{ id }}</code>
        </a>
      </nav>
      <AssessmentDetails :assessment="open" />
    </div>
    <ChatWidget class="chat" :suggestions="config.prompts" />
    <ReceivedView :id="open.id" />
  </main>
</template>
