<script setup lang="ts">
// The place of a view in the chat. It keeps the view's height while that is not running.
import type { ActivityMessage, ToolCall, ToolMessage } from '@ag-ui/core'
import { computed, nextTick, onMounted, shallowRef, watch } from 'vue'
import { joinDrafts, withoutMessage } from '../../client/draft.ts'
import { toChatError } from '../../client/errors.ts'
import { describeCall } from '../../client/tool-calls.ts'
import type { AppContent } from '../../protocol/apps.ts'
import { fill } from '../strings.ts'
import { adoptStyles } from '../styles.ts'
import css from '../styles/apps.css?inline'
import { hostOf, humanize } from '../vue/content.ts'
import { useWidget } from '../vue/context.ts'
import IconButton from '../vue/IconButton.vue'
import type { ViewHost } from './bridge.ts'
import { useNear } from './near.ts'
import ViewFrame from './ViewFrame.vue'

const HEIGHT = { first: 240, least: 24, most: 720 }

const props = defineProps<{ app: ActivityMessage; call: ToolCall; result: ToolMessage }>()
const { chat, strings } = useWidget()
const { name, title = humanize(name), args } = describeCall(props.call)
const place = shallowRef<HTMLElement>()
const dialog = shallowRef<HTMLDialogElement>()
const height = shallowRef(HEIGHT.first)
const isFullScreen = shallowRef(false)
const hasFailed = shallowRef(false)
const notice = shallowRef<'appOutdated' | 'appReadOnly'>()
const link = shallowRef<string>()
const openCalls = shallowRef(0)
const isNear = useNear(place)
const isWanted = computed(() => isNear.value || isFullScreen.value || openCalls.value > 0)
/** What the view last put in the composer. */
let offered = ''

onMounted(() => adoptStyles(place.value as HTMLElement, css))

/** A modal dialog is above everything, and the frame in it need not move, which would reload it. */
function setFullScreen(isOn: boolean) {
  if (isOn === isFullScreen.value) return
  isFullScreen.value = isOn
  if (isOn) dialog.value?.showModal()
  else dialog.value?.close()
}

// The card that asks for approval is at the end of the chat, where the user must see it.
watch(
  () => openCalls.value > 0 && chat.status.value === 'paused',
  (isAsking) => {
    if (!isAsking) return
    setFullScreen(false)
    const viewport = place.value?.closest('.bc-scroll')
    viewport?.scrollTo(0, viewport.scrollHeight)
  },
  { flush: 'post' },
)

const host: Omit<ViewHost, 'view' | 'context' | 'onReady'> = {
  args,
  result: props.result,
  canCall: chat.persist.value,
  loadMedia: chat.loadMedia,
  async call(tool, toolArgs, signal) {
    openCalls.value++
    try {
      const result = await chat.callFromApp(
        { messageId: props.app.id, tool, args: toolArgs },
        signal,
      )
      notice.value = undefined
      return result
    } catch (thrown) {
      const { code } = toChatError(thrown)
      if (!host.canCall) notice.value = 'appReadOnly'
      else if (code === 'metadata_changed') notice.value = 'appOutdated'
      // Only the code: the message may be the page's own, about its token or its metadata.
      throw new Error(`The request was refused (${code}).`)
    } finally {
      openCalls.value--
    }
  },
  onResize: (wanted) => {
    if (!isFullScreen.value) height.value = Math.min(Math.max(wanted, HEIGHT.least), HEIGHT.most)
  },
  onLink(url) {
    if (hostOf(url)) link.value = url
    return link.value === url
  },
  onMessage(text) {
    const { draft } = chat.getSnapshot()
    const kept = withoutMessage(draft, { text: offered, images: [] })
    chat.setDraft(joinDrafts(kept, { text: (offered = text), images: [] }))
    setFullScreen(false)
  },
  onDisplayMode(isOn) {
    // Only in answer to something that the user did.
    if (!isOn || navigator.userActivation.isActive) setFullScreen(isOn)
    return nextTick()
  },
  onFault() {
    setFullScreen(false)
    hasFailed.value = true
  },
}
</script>

<template>
  <div ref="place" class="bc-app" :style="{ '--_height': hasFailed ? 0 : `${height}px` }">
    <p v-if="hasFailed" class="bc-notice bc-app-failed">
      {{ strings.appFailed }}
      <button type="button" class="bc-button" @click="hasFailed = false">
        {{ strings.appReload }}
      </button>
    </p>
    <dialog
      v-else
      ref="dialog"
      :aria-label="title"
      @close="isFullScreen = !!dialog?.open"
      @keydown.esc="isFullScreen && $event.stopPropagation()"
    >
      <div class="bc-app-bar">
        <span class="bc-muted">{{ isFullScreen ? title : app.content.serverId }}</span>
        <!-- The user's own click opens it, on an address that the widget shows. -->
        <a
          v-if="link"
          class="bc-chip"
          :href="link"
          :title="link"
          target="_blank"
          rel="noopener noreferrer"
        >
          {{ fill(strings.openLink, hostOf(link) ?? '') }}
        </a>
        <IconButton
          :icon="isFullScreen ? 'close' : 'expand'"
          :label="isFullScreen ? strings.exitFullScreen : strings.fullScreen"
          @click="setFullScreen(!isFullScreen)"
        />
      </div>
      <ViewFrame
        :app="app.content as AppContent"
        :host
        :title
        :is-wanted
        :is-full-screen
        :max-height="HEIGHT.most"
      />
      <p v-if="notice" class="bc-notice" role="alert">{{ strings[notice] }}</p>
    </dialog>
  </div>
</template>
