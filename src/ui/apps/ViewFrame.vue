<script setup lang="ts">
// Starts a view while it is wanted, and stops it when it is not.
import { onUnmounted, shallowRef, watch } from 'vue'
import type { AppContent } from '../../protocol/apps.ts'
import { useWidget } from '../vue/context.ts'
import type { RunningView, ViewHost } from './bridge.ts'
import { PROBES, readTheme } from './theme.ts'

const props = defineProps<{
  app: AppContent
  host: Omit<ViewHost, 'view' | 'context' | 'onReady'>
  title: string
  isWanted: boolean
  isFullScreen: boolean
  maxHeight: number
}>()
const { chat } = useWidget()
const box = shallowRef<HTMLElement>()
const probes = shallowRef<HTMLElement>()
const isReady = shallowRef(false)
let running: RunningView | undefined
const update = () => running?.update()

function context(): ReturnType<ViewHost['context']> {
  const { clientWidth: width, clientHeight: height } = box.value as HTMLElement
  const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions()
  return {
    ...readTheme(probes.value as HTMLElement),
    displayMode: props.isFullScreen ? 'fullscreen' : 'inline',
    availableDisplayModes: ['inline', 'fullscreen'],
    containerDimensions: props.isFullScreen
      ? { width, height }
      : { width, maxHeight: props.maxHeight },
    platform: 'web',
    locale,
    timeZone,
  }
}

async function start(signal: AbortSignal) {
  const [{ runView }, view] = await Promise.all([import('./bridge.ts'), chat.loadApp(props.app)])
  if (signal.aborted) return
  const frame = document.createElement('iframe')
  // Without `allow-same-origin`, it has no origin even where the Worker's is the page's.
  frame.setAttribute('sandbox', 'allow-scripts allow-forms')
  // The page's address may name the record.
  frame.referrerPolicy = 'no-referrer'
  frame.title = props.title
  const onReady = () => (isReady.value = !signal.aborted)
  const own = (running = runView(frame, { ...props.host, view, context, onReady }))
  box.value?.prepend(frame)
  signal.addEventListener('abort', () => {
    running = undefined
    isReady.value = false
    frame.hidden = true
    void own.close().then(() => frame.remove())
  })
}

watch(
  () => props.isWanted,
  (isWanted, _, onCleanup) => {
    if (!isWanted) return
    const controller = new AbortController()
    onCleanup(() => controller.abort())
    start(controller.signal).catch(() => controller.signal.aborted || props.host.onFault())
  },
  { immediate: true },
)
watch(() => props.isFullScreen, update, { flush: 'post' })

const sizes = new ResizeObserver(update)
watch(box, (element) => element && sizes.observe(element))
onUnmounted(() => sizes.disconnect())
</script>

<template>
  <div ref="box" class="bc-app-view" :data-ready="isReady" />
  <!-- A probe's transition tells when a colour or the scheme changes. -->
  <div ref="probes" class="bc-probes" @transitionend="update">
    <i v-for="(color, index) in PROBES" :key="index" :style="{ borderTopColor: color }" />
  </div>
</template>
