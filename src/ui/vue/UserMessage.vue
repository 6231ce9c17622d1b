<script setup lang="ts">
import type { UserMessage } from '@ag-ui/core'
import { computed } from 'vue'
import { textOf } from '../../client/draft.ts'
import { ignore } from '../../client/errors.ts'
import { shortHash } from '../../client/ids.ts'
import { isAnswering } from '../../client/state.ts'
import { useWidget } from './context.ts'
import { useEntry } from './form-memory.ts'
import IconButton from './IconButton.vue'
import InlineEditor from './InlineEditor.vue'
import MediaParts from './MediaParts.vue'

const props = defineProps<{ message: UserMessage; editable?: boolean }>()
const { chat, strings } = useWidget()
const threadId = chat.threadId.value
const entry = useEntry<{ original: string; text: string }>(() => `${threadId} ${props.message.id}`)
// A page can pick these ids, so another user's message may have them too. Its text tells it apart.
const original = computed(() => shortHash(textOf(props.message.content)))
const edited = computed(() =>
  entry.value && entry.value.original === original.value ? entry.value.text : undefined,
)

function setEdited(text?: string) {
  entry.value = text === undefined ? undefined : { original: original.value, text }
}

function save(text: string) {
  // The editor stays open until the chat can take its text.
  if (isAnswering(chat.status.value)) return
  setEdited()
  chat.edit(props.message.id, text).catch(ignore)
}
</script>

<template>
  <div class="bc-user">
    <span class="bc-hidden">{{ strings.you }}: </span>
    <MediaParts :content="message.content" />
    <InlineEditor
      v-if="edited !== undefined"
      :label="strings.edit"
      :action="strings.save"
      :initial="edited"
      @change="setEdited"
      @save="save"
      @cancel="setEdited()"
    />
    <div v-else class="bc-said">
      <IconButton
        v-if="editable"
        class="bc-edit"
        icon="pencil"
        :label="strings.edit"
        @click="setEdited(textOf(message.content))"
      />
      <div class="bc-bubble bc-plain" dir="auto">{{ textOf(message.content) }}</div>
    </div>
  </div>
</template>
