<script setup lang="ts">
import { onMounted, shallowRef, watch } from 'vue'
import { MarkdownDocument } from '../markdown/document.ts'
import { createPartView } from '../markdown/part-view.ts'
import { adoptStyles } from '../styles.ts'
import styles from '../styles/markdown.css?inline'
import CodeBlock from './CodeBlock.vue'
import { useWidget } from './context.ts'
import { MathFormula } from './math-formula.ts'
import { usePace } from './pace.ts'

const props = defineProps<{ text: string; streaming?: boolean }>()
const { strings } = useWidget()
const root = shallowRef<HTMLElement>()
onMounted(() => adoptStyles(root.value as HTMLElement, styles))

const markdown = new MarkdownDocument()
const { request, isPending } = usePace(() => markdown.step())
watch(
  [() => props.text, () => props.streaming],
  ([text, streaming]) => {
    markdown.update(text, streaming)
    request()
  },
  { immediate: true },
)

const PartView = createPartView(markdown, () => ({
  codeBlock: CodeBlock,
  formula: MathFormula,
  strings: strings.value,
}))
</script>

<template>
  <div ref="root" class="bc-markdown" :aria-busy="isPending">
    <PartView v-for="part in markdown.parts" :key="part.from.at" :part />
  </div>
</template>
