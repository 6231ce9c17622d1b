<script setup lang="ts">
import { nextTick, onMounted, shallowRef, watch } from 'vue'
import ChatComposer from './ChatComposer.vue'
import ChatTranscript from './ChatTranscript.vue'
import { useWidget } from './context.ts'
import IconButton from './IconButton.vue'
import { lazyView } from './lazy.ts'

const PastChats = lazyView(() => import('./PastChats.vue'))
const ConnectionList = lazyView(() => import('./ConnectionList.vue'))

const props = defineProps<{
  suggestions?: readonly string[]
  takeFocus: boolean
  /** Only a launcher's panel can be closed. */
  close?: () => void
}>()
const { chat, strings } = useWidget()
const { status, persist, chatKey, scopeLabel } = chat
const panel = shallowRef<HTMLElement>()
const composer = shallowRef<InstanceType<typeof ChatComposer>>()
/** What shows in place of the chat, by the name of its title. */
const view = shallowRef<'pastChats' | 'connections'>()
const toggle = (name: typeof view.value) => (view.value = view.value === name ? undefined : name)

/** Most services have none, and most page views no chat, so this is asked only once the chat is used. */
const hasConnections = shallowRef<boolean>()
async function lookForConnections() {
  if (hasConnections.value !== undefined) return
  hasConnections.value = false
  hasConnections.value = await chat.listConnections().then(
    (connections) => connections.length > 0,
    () => undefined,
  )
}
watch(
  () => chat.messages.value.length > 0,
  (hasMessages) => hasMessages && lookForConnections(),
  { immediate: true },
)

function onDragover(event: DragEvent) {
  if (event.dataTransfer?.types.includes('Files')) event.preventDefault()
}

function onDrop(event: DragEvent) {
  // The browser would otherwise leave the page for the file.
  onDragover(event)
  composer.value?.attach(event, event.dataTransfer?.files)
}

async function focusInput() {
  await nextTick()
  // A touch keyboard would cover the answer.
  const target = matchMedia('(pointer: coarse)').matches
    ? null
    : panel.value?.querySelector<HTMLElement>('.bc-composer textarea')
  ;(target ?? panel.value)?.focus({ preventScroll: true })
}

function onClick(event: MouseEvent) {
  const button = (event.target as Element).closest('button')
  // A double click's second half would press what the first put there: Stop, or the next Approve.
  if (button && event.detail > 1) {
    event.preventDefault()
    event.stopPropagation()
  }
  keepFocus(button)
}

/** Many buttons and fields vanish when used, which would drop the keyboard's focus to the page. */
function keepFocus(control: Element | null) {
  setTimeout(() => {
    if (control?.isConnected === false && document.activeElement === document.body)
      void focusInput()
  })
}

function choose(threadId?: string) {
  if (threadId) chat.openChat(threadId)
  else chat.newChat()
  view.value = undefined
  void focusInput()
}

function onKeydown(event: KeyboardEvent) {
  if (event.key !== 'Escape' || event.isComposing) return
  if (view.value) {
    view.value = undefined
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
    @keydown.capture="keepFocus($event.target as Element)"
    @keydown="onKeydown"
    @focusin="lookForConnections"
    @dragover="onDragover"
    @drop="onDrop"
  >
    <div class="bc-header">
      <h2>
        {{ strings[view ?? 'title'] }}
        <small v-if="scopeLabel" class="bc-scope bc-muted" dir="auto">{{ scopeLabel }}</small>
      </h2>
      <IconButton
        v-if="hasConnections"
        icon="link"
        :label="strings.connections"
        :aria-pressed="view === 'connections'"
        @click="toggle('connections')"
      />
      <IconButton
        v-if="persist"
        icon="clock"
        :label="strings.pastChats"
        :aria-pressed="view === 'pastChats'"
        @click="toggle('pastChats')"
      />
      <IconButton icon="plus" :label="strings.newChat" @click="choose()" />
      <IconButton v-if="close" icon="close" :label="strings.close" @click="close" />
    </div>
    <!-- Keyed, so that nothing drawn for one chat, or for its user, outlives it. -->
    <PastChats v-if="view === 'pastChats'" :key="chatKey" :choose />
    <ConnectionList v-else-if="view" :key="`${chatKey} connections`" />
    <template v-else>
      <ChatTranscript :key="chatKey" :suggestions />
      <ChatComposer ref="composer" />
    </template>
    <span class="bc-hidden" role="status">{{ status === 'idle' ? '' : strings[status] }}</span>
  </section>
</template>
