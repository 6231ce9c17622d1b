<script setup lang="ts">
import { onUnmounted, shallowRef, watch } from 'vue'
import type { PastChat } from '../../client/types.ts'
import { useAttempt } from './attempt.ts'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'
import PastChatRow from './PastChatRow.vue'

/** How long typing must pause before the list is searched. */
const SEARCH_DELAY_MS = 200

defineProps<{ choose: (threadId: string) => void }>()
const { chat, strings } = useWidget()
const threads = shallowRef<PastChat[]>()
const cursor = shallowRef<string>()
const query = shallowRef('')
const { failure, attempt } = useAttempt()
let requests = 0
let timer: ReturnType<typeof setTimeout> | undefined

/** Without `from`, it starts the list again. Only the latest request counts. */
const load = (from?: string) =>
  attempt(async () => {
    const request = ++requests
    const page = await chat.listChats(from, query.value)
    if (request !== requests) return
    threads.value = [...((from && threads.value) || []), ...page.threads]
    cursor.value = page.nextCursor
  })

function update(id: string, changed?: PastChat) {
  threads.value = threads.value?.flatMap((thread) => (thread.id === id ? (changed ?? []) : thread))
}

watch(query, () => {
  cursor.value = undefined
  clearTimeout(timer)
  timer = setTimeout(() => load(), SEARCH_DELAY_MS)
})
onUnmounted(() => clearTimeout(timer))
void load()
</script>

<template>
  <div class="bc-scroll">
    <div class="bc-column">
      <div class="bc-field">
        <input
          v-model="query"
          type="search"
          maxlength="200"
          :aria-label="strings.searchChats"
          :placeholder="strings.searchChats"
        />
      </div>
      <ul class="bc-chats" :aria-label="strings.pastChats">
        <PastChatRow
          v-for="thread in threads"
          :key="thread.id"
          :thread
          @open="choose(thread.id)"
          @change="update(thread.id, $event)"
        />
      </ul>
      <ErrorNote v-if="failure" v-bind="failure" />
      <button v-else-if="cursor" type="button" class="bc-button" @click="load(cursor)">
        {{ strings.moreChats }}
      </button>
      <p v-else-if="!threads?.length" class="bc-welcome bc-muted" role="status">
        {{ !threads ? strings.loading : query.trim() ? strings.noMatches : strings.noChats }}
      </p>
    </div>
  </div>
</template>
