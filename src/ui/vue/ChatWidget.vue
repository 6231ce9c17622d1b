<script setup lang="ts">
import { computed, h, nextTick, onMounted, provide, renderSlot, shallowRef, watch } from 'vue'
import type { Slots } from 'vue'
import { keyListeners } from '../keys.ts'
import { defaultStrings, type ChatStrings } from '../strings.ts'
import { adoptStyles } from '../styles.ts'
import { restoreThemeColors } from '../theme.ts'
import type { ToolCallView, WidgetOptions } from '../types.ts'
import ChatPanel from './ChatPanel.vue'
import { WIDGET } from './context.ts'
import IconButton from './IconButton.vue'
import { useChatService, type ChatService } from './service.ts'
import ToolCard from './ToolCard.vue'

const props = defineProps<
  WidgetOptions & {
    /** By default, the page's shared service. */
    service?: ChatService
  }
>()
const emit = defineEmits<{ 'update:open': [open: boolean] }>()
const slots = defineSlots<{
  /** Replaces a tool's card. Where it renders nothing, the default card shows. */
  tool?(props: { call: ToolCallView }): unknown
}>()

const chat = props.service ?? useChatService()
// By value: a page that passes a new object on each render would otherwise redraw every message.
const ownWords = computed(() => JSON.stringify(props.strings ?? {}))
const words = computed<ChatStrings>(() => ({ ...defaultStrings, ...JSON.parse(ownWords.value) }))
const toolCard = ({ call }: { call: ToolCallView }) =>
  renderSlot(slots as Slots, 'tool', { call }, () => [h(ToolCard, { call })])
toolCard.props = ['call']
const takesFeedback = computed(() => !!props.feedback && chat.persist.value)
provide(WIDGET, { chat, strings: words, takesFeedback, toolCard })

const root = shallowRef<HTMLElement>()
// A server has neither the styles nor the chat, so it renders only the empty frame.
const mounted = shallowRef(false)
onMounted(() => {
  adoptStyles(root.value as HTMLElement)
  restoreThemeColors(root.value as HTMLElement)
  chat.connect()
  mounted.value = true
})

const isOpen = shallowRef(props.open)
// A panel that is open from the start leaves the focus with the page.
const takeFocus = shallowRef(false)
watch(
  () => props.open,
  (open) => (isOpen.value = takeFocus.value = open),
)

async function setOpen(open: boolean) {
  isOpen.value = takeFocus.value = open
  emit('update:open', open)
  await nextTick()
  root.value?.querySelector<HTMLElement>('.bc-launcher')?.focus()
}
const close = () => void setOpen(false)
</script>

<template>
  <div
    ref="root"
    class="bc"
    :class="{ 'bc-floating': launcher }"
    :data-theme="theme"
    v-on="keyListeners"
  >
    <template v-if="mounted">
      <ChatPanel
        v-if="isOpen || !launcher"
        :suggestions
        :take-focus
        :close="launcher ? close : undefined"
      />
      <IconButton
        v-else
        class="bc-launcher bc-primary"
        icon="chat"
        aria-haspopup="dialog"
        :label="words.open"
        @click="setOpen(true)"
      />
    </template>
  </div>
</template>
