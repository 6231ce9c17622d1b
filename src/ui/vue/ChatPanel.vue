<script setup lang="ts">
import { nextTick, onMounted, shallowRef } from 'vue'
import ChatComposer from './ChatComposer.vue'
import ChatTranscript from './ChatTranscript.vue'
import { useWidget } from './context.ts'
import IconButton from './IconButton.vue'
import PastChats from './PastChats.vue'

const props = defineProps<{
  suggestions?: readonly string[]
  takeFocus: boolean
  /** Only a launcher's panel can be closed. */
  close?: () => void
}>()
const { chat, strings } = useWidget()
const { status, persist, chatKey } = chat
const panel = shallowRef<HTMLElement>()
const showPast = shallowRef(false)

async function focusInput() {
  await nextTick()
  // A touch keyboard would cover the answer.
  const target = matchMedia('(pointer: coarse)').matches
    ? null
    : panel.value?.querySelector('textarea')
  ;(target ?? panel.value)?.focus({ preventScroll: true })
}

function onClick(event: MouseEvent) {
  const button = (event.target as Element).closest('button')
  // A double click's second half would press what the first put there: Stop, or the next Approve.
  if (button && event.detail > 1) {
    event.preventDefault()
    event.stopPropagation()
  }
  // Many buttons vanish when pressed, which would drop the keyboard's focus to the page.
  setTimeout(() => {
    if (button?.isConnected === false && document.activeElement === document.body) void focusInput()
  })
}

function choose(threadId?: string) {
  if (threadId) chat.openChat(threadId)
  else chat.newChat()
  showPast.value = false
  void focusInput()
}

function onKeydown(event: KeyboardEvent) {
  if (event.key !== 'Escape' || event.isComposing) return
  if (showPast.value) {
    showPast.value = false
    void focusInput()
  } else props.close?.()
}

onMounted(() => props.takeFocus && focusInput())
</script>

<template>
  <section
    ref="panel"
    class="bc-panel"
    tabindex="-1"
    :role="close && 'dialog'"
    :aria-label="strings.title"
    @click.capture="onClick"
    @keydown="onKeydown"
  >
    <div class="bc-header">
      <h2>{{ showPast ? strings.pastChats : strings.title }}</h2>
      <IconButton
        v-if="persist"
        icon="clock"
        :label="strings.pastChats"
        :aria-pressed="showPast"
        @click="showPast = !showPast"
      />
      <IconButton icon="plus" :label="strings.newChat" @click="choose()" />
      <IconButton v-if="close" icon="close" :label="strings.close" @click="close" />
    </div>
    <!-- Keyed, so that nothing drawn for one chat, or for its user, outlives it. -->
    <PastChats v-if="showPast" :key="chatKey" :choose />
    <template v-else>
      <ChatTranscript :key="chatKey" :suggestions />
      <ChatComposer />
    </template>
    <span class="bc-hidden" role="status">{{ status === 'idle' ? '' : strings[status] }}</span>
  </section>
</template>
