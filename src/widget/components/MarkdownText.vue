<script setup lang="ts">
import type { Token } from 'marked'
import { computed } from 'vue'
import { createBlockLexer } from '../markdown/blocks.ts'
import { renderToken } from '../markdown/render.ts'
import CodeBlock from './CodeBlock.vue'
import { useGradualLimit } from './gradual.ts'

const BLOCKS_PER_FRAME = 120

const props = defineProps<{ text: string }>()
const lexBlocks = createBlockLexer()
const blocks = computed(() => lexBlocks(props.text))
const limit = useGradualLimit(() => blocks.value.length, BLOCKS_PER_FRAME)

// A component of its own, so that Vue skips each block whose token is unchanged.
const Block = ({ token }: { token: Token }) => renderToken(token, { codeBlock: CodeBlock })
Block.props = ['token']
</script>

<template>
  <div class="bc-markdown" dir="auto">
    <Block v-for="(token, index) in blocks.slice(0, limit)" :key="index" :token />
  </div>
</template>
