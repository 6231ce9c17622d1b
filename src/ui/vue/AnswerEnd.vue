<script setup lang="ts">
import { computed } from 'vue'
import type { Rating } from '../../client/types.ts'
import type { Message } from '../../protocol/events.ts'
import { MAX_COMMENT_CHARS } from '../../protocol/thread-fields.ts'
import { useAttempt } from './attempt.ts'
import { hostOf } from './content.ts'
import { useWidget } from './context.ts'
import CopyButton from './CopyButton.vue'
import ErrorNote from './ErrorNote.vue'
import { useEntry } from './form-memory.ts'
import IconButton from './IconButton.vue'
import InlineEditor from './InlineEditor.vue'

const THUMBS = [
  ['up', 'thumbUp', 'goodAnswer'],
  ['down', 'thumbDown', 'badAnswer'],
] as const

const props = defineProps<{
  /** Those of one turn. */
  messages: Message[]
  /** Only the last answer can be tried again. */
  canRetry: boolean
}>()
const { chat, strings, takesFeedback } = useWidget()
const text = computed(() =>
  props.messages.flatMap((each) => (each.role === 'assistant' && each.content) || []).join('\n\n'),
)
const sources = computed(() => {
  const given: { url: string; title?: string }[] = props.messages.flatMap(
    ({ metadata }) => metadata?.sources ?? [],
  )
  const pages = given.filter(({ url }) => hostOf(url))
  return [...new Map(pages.map((source) => [source.url, source])).values()]
})
/** A rating is for this message. */
const lastText = computed(() =>
  props.messages.findLast(({ role, content }) => role === 'assistant' && content),
)
const feedback = computed(() => lastText.value?.metadata?.feedback)
/** The text of the open comment editor. */
const unsentComment = useEntry<string>(() => `comment ${lastText.value?.id}`)
const { failure, attempt } = useAttempt()

const rate = (rating: Rating, comment?: string) =>
  attempt(async () => {
    await chat.rate(lastText.value?.id ?? '', rating, comment)
    unsentComment.value = rating && comment === undefined ? (unsentComment.value ?? '') : undefined
  })
</script>

<template>
  <ul v-if="sources.length > 0" class="bc-sources" :aria-label="strings.sources">
    <li v-for="{ url, title } in sources" :key="url">
      <!-- The host always shows, as a title can claim to be anything. -->
      <a class="bc-chip" :href="url" :title="url" target="_blank" rel="noopener noreferrer">
        <bdi v-if="title">{{ title }}</bdi>
        <small class="bc-muted">{{ hostOf(url) }}</small>
      </a>
    </li>
  </ul>
  <div v-if="text || canRetry" class="bc-turn-end">
    <CopyButton v-if="text" :text />
    <template v-if="text && takesFeedback">
      <IconButton
        v-for="[rating, icon, label] in THUMBS"
        :key="rating"
        :icon
        :label="strings[label]"
        :aria-pressed="feedback?.rating === rating"
        @click="rate(feedback?.rating === rating ? null : rating)"
      />
    </template>
    <IconButton v-if="canRetry" icon="retry" :label="strings.retry" @click="chat.retry" />
    <span v-if="lastText?.metadata?.stopped" class="bc-muted">{{ strings.stopped }}</span>
  </div>
  <InlineEditor
    v-if="feedback && unsentComment !== undefined"
    :label="strings.comment"
    :action="strings.submit"
    :maxlength="MAX_COMMENT_CHARS"
    :initial="unsentComment"
    @change="unsentComment = $event"
    @save="rate(feedback.rating, $event)"
    @cancel="unsentComment = undefined"
  />
  <ErrorNote v-if="failure" :error="failure.error" />
</template>
