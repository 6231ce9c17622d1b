<script lang="ts">
import { lazyModule } from './lazy.ts'

const highlighter = lazyModule(() => import('../markdown/highlight.ts'))
</script>

<script setup lang="ts">
import { h, shallowReactive, watch } from 'vue'
import type { Stretch } from '../markdown/highlight.ts'
import CopyButton from './CopyButton.vue'
import { usePace } from './pace.ts'

/** Code is coloured and drawn a piece at a time. A piece ends between definitions if it can. */
const PIECE = /^(?:[^]{0,2000}$|[^]{500,2000}\n\n(?=\S)|[^]{0,2000}\n|[^\n]*\n?)/
/** Only a piece of one very long line is longer. */
const MAX_COLORED = 2002

const props = defineProps<{ code: string; language?: string }>()
const pieces = shallowReactive<{ at: number; stretches: Stretch[] }[]>([])
/** The next piece to draw, and where its text begins. */
let next = { index: 0, at: 0 }

const { request, isPending } = usePace(() => {
  const { code, language } = props
  const { index, at } = next
  const [text = ''] = PIECE.exec(code.slice(at)) ?? []
  const mayColor = language && text.length <= MAX_COLORED
  const stretches = (mayColor && highlighter.module.value?.highlight(text, language)) || [{ text }]
  pieces[index] = { at, stretches }
  const hasMore = at + text.length < code.length
  if (hasMore) next = { index: index + 1, at: at + text.length }
  else pieces.length = index + 1
  return hasMore
})

watch(
  [() => props.code, () => props.language, highlighter.module],
  ([code, language, module], [oldCode = '', oldLanguage, oldModule]) => {
    if (language && language !== oldLanguage) void highlighter.load()
    const hasOnlyGrown =
      language === oldLanguage && module === oldModule && code.startsWith(oldCode)
    if (!hasOnlyGrown) next = { index: 0, at: 0 }
    request()
  },
  { immediate: true },
)

// A component of its own, so that Vue skips each piece that is unchanged.
const Piece = ({ stretches }: { stretches: Stretch[] }) =>
  h(
    'span',
    stretches.map(({ text, kind }) => (kind ? h('span', { 'data-kind': kind }, text) : text)),
  )
Piece.props = ['stretches']
</script>

<template>
  <div class="bc-code" dir="ltr" :aria-busy="isPending">
    <div class="bc-code-bar">
      <span>{{ language }}</span>
      <CopyButton :text="code" />
    </div>
    <pre
      tabindex="0"
    ><code><Piece v-for="{ at, stretches } in pieces" :key="at" :stretches /></code></pre>
  </div>
</template>
