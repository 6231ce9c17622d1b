<script setup lang="ts">
import type { Token } from 'marked'
import { computed } from 'vue'
import { createBlockLexer } from '../markdown/blocks.ts'
import { renderToken } from '../markdown/render.ts'
import CodeBlock from './CodeBlock.vue'
import { useGradualLimit } from './gradual.ts'

const WEIGHT_PER_FRAME = 400

const props = defineProps<{ text: string; streaming?: boolean }>()
const lexBlocks = createBlockLexer()
const blocks = computed(() => lexBlocks(props.text))
const limit = useGradualLimit(
  () => blocks.value.reduce((sum, { weight }) => sum + weight, 0),
  WEIGHT_PER_FRAME,
)

function drawnBlocks() {
  let room = limit.value
  return blocks.value.filter(({ weight }) => (room -= weight) + weight > 0)
}

// A component of its own, so that Vue skips each block whose token is unchanged.
const Block = ({ token }: { token: Token }) => renderToken(token, { codeBlock: CodeBlock })
Block.props = ['token']
</script>

<template>
  <div class="bc-markdown" dir="auto">
    <Block v-for="(token, index) in drawnBlocks()" :key="index" :token />
  </div>
</template>
