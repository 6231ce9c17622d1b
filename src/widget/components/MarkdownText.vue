<script setup lang="ts">
import type { Token } from 'marked'
import { createBlockLexer } from '../markdown/blocks.ts'
import { renderToken } from '../markdown/render.ts'
import CodeBlock from './CodeBlock.vue'

defineProps<{ text: string }>()
const lexBlocks = createBlockLexer()

// A component of its own, so that Vue skips each block whose token is unchanged.
const Block = ({ token }: { token: Token }) => renderToken(token, { codeBlock: CodeBlock })
Block.props = ['token']
</script>

<template>
  <div class="bc-markdown" dir="auto">
    <Block v-for="(token, index) in lexBlocks(text)" :key="index" :token />
  </div>
</template>
