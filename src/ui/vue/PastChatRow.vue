<script setup lang="ts">
import { computed, shallowRef } from 'vue'
import type { PastChat } from '../../client/types.ts'
import { MAX_TITLE_CHARS } from '../../protocol/thread-fields.ts'
import { fill, formatTime } from '../strings.ts'
import { useAttempt } from './attempt.ts'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'
import IconButton from './IconButton.vue'
import { Icon } from './icons.ts'
import InlineEditor from './InlineEditor.vue'

const props = defineProps<{ thread: PastChat }>()
/** `change` carries nothing for a chat that was deleted. */
const emit = defineEmits<{ open: []; change: [thread?: PastChat] }>()
const { chat, strings } = useWidget()
const { failure, attempt } = useAttempt()
const name = computed(() => props.thread.title || strings.value.untitled)
/** Deleting takes a second click. */
const mode = shallowRef<'renaming' | 'deleting'>()

async function rename(text: string) {
  const title = text.trim().replace(/\s+/g, ' ')
  await chat.renameChat(props.thread.id, title)
  mode.value = undefined
  emit('change', { ...props.thread, title })
}

async function remove() {
  await chat.deleteChat(props.thread.id)
  emit('change')
}
</script>

<template>
  <li>
    <InlineEditor
      v-if="mode === 'renaming'"
      :label="strings.chatName"
      :action="strings.save"
      :initial="thread.title"
      :maxlength="MAX_TITLE_CHARS"
      @change="failure = undefined"
      @save="attempt(() => rename($event))"
      @cancel="mode = failure = undefined"
    />
    <template v-else>
      <button
        type="button"
        class="bc-chat"
        :aria-current="thread.id === chat.threadId.value"
        @click="emit('open')"
      >
        <span dir="auto">{{ name }}</span>
        <small class="bc-muted">{{ formatTime(thread.updatedAt) }}</small>
      </button>
      <IconButton
        icon="pencil"
        :label="fill(strings.renameChat, name)"
        @click="mode = 'renaming'"
      />
      <button
        type="button"
        :class="mode ? 'bc-button bc-danger' : 'bc-icon-button'"
        :aria-label="mode ? undefined : fill(strings.deleteChat, name)"
        @click="mode ? attempt(remove) : (mode = 'deleting')"
      >
        <template v-if="mode">{{ strings.confirmDelete }}</template>
        <Icon v-else name="trash" />
      </button>
    </template>
    <ErrorNote v-if="failure" v-bind="failure" />
  </li>
</template>
