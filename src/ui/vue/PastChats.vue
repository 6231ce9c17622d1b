<script setup lang="ts">
import { shallowRef } from 'vue'
import { toChatError, type ChatError } from '../../client/errors.ts'
import type { PastChat } from '../../client/types.ts'
import { fill } from '../strings.ts'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'
import { Icon } from './icons.ts'

defineProps<{ choose: (threadId: string) => void }>()
const { chat, strings } = useWidget()
const threads = shallowRef<PastChat[]>()
const cursor = shallowRef<string>()
/** With the id of the chat that it is about, unless it is about the list. */
const failure = shallowRef<{ error: ChatError; retry: () => unknown; id?: string }>()
/** The chat whose deletion needs a second click. */
const confirming = shallowRef<string>()
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

function attempt(action: () => Promise<void>, id?: string) {
  failure.value = undefined
  action().catch((thrown: unknown) => {
    failure.value = { error: toChatError(thrown), retry: () => attempt(action, id), id }
  })
}

async function loadMore() {
  const [from, loaded = []] = [cursor.value, threads.value]
  const page = await chat.listChats(from)
  threads.value = [...loaded, ...page.threads]
  cursor.value = page.nextCursor
}

async function remove(id: string) {
  await chat.deleteChat(id)
  threads.value = threads.value?.filter((thread) => thread.id !== id)
}

attempt(loadMore)
</script>

<template>
  <div class="bc-scroll">
    <div class="bc-column">
      <ul class="bc-chats" :aria-label="strings.pastChats">
        <li v-for="{ id, title, updatedAt } in threads" :key="id">
          <button
            type="button"
            class="bc-chat"
            :aria-current="id === chat.threadId.value"
            @click="choose(id)"
          >
            <span>{{ title || strings.untitled }}</span>
            <small class="bc-muted">{{ dates.format(new Date(updatedAt)) }}</small>
          </button>
          <button
            type="button"
            :class="confirming === id ? 'bc-button bc-danger' : 'bc-icon-button'"
            :aria-label="
              confirming === id ? undefined : fill(strings.deleteChat, title || strings.untitled)
            "
            @click="confirming === id ? attempt(() => remove(id), id) : (confirming = id)"
          >
            <template v-if="confirming === id">{{ strings.confirmDelete }}</template>
            <Icon v-else name="trash" />
          </button>
          <ErrorNote v-if="failure?.id === id" :error="failure.error" :retry="failure.retry" />
        </li>
      </ul>
      <ErrorNote v-if="failure && !failure.id" :error="failure.error" :retry="failure.retry" />
      <button v-else-if="cursor" type="button" class="bc-button" @click="attempt(loadMore)">
        {{ strings.moreChats }}
      </button>
      <p v-else-if="!threads?.length" class="bc-welcome bc-muted">
        {{ threads ? strings.noChats : strings.loading }}
      </p>
    </div>
  </div>
</template>
