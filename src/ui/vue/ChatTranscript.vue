<script setup lang="ts">
import { computed, shallowRef, watch } from 'vue'
import { ignore } from '../../client/errors.ts'
import { isBusy } from '../../client/state.ts'
import { useWidget } from './context.ts'
import { useFollow } from './follow.ts'
import IconButton from './IconButton.vue'
import MessageList from './MessageList.vue'
import TurnFooter from './TurnFooter.vue'

defineProps<{ suggestions?: readonly string[] }>()
const { chat, strings } = useWidget()
const { status, messages } = chat
const viewport = shallowRef<HTMLElement>()
const { following, onScroll, jumpToEnd } = useFollow(viewport)
const isEmpty = computed(() => messages.value.length === 0)

// Whoever has just asked wants to see the answer.
watch(() => messages.value.findLast(({ role }) => role === 'user')?.id, jumpToEnd)
</script>

<template>
  <div class="bc-transcript">
    <div
      ref="viewport"
      class="bc-scroll"
      role="log"
      tabindex="0"
      :aria-label="strings.messages"
      :aria-busy="isBusy(status)"
      @scroll="onScroll"
    >
      <div class="bc-column">
        <MessageList v-if="!isEmpty" />
        <div v-else-if="status === 'idle'" class="bc-welcome">
          <p>{{ strings.greeting }}</p>
          <button
            v-for="text in suggestions"
            :key="text"
            type="button"
            class="bc-button"
            @click="chat.send(text).catch(ignore)"
          >
            {{ text }}
          </button>
        </div>
        <TurnFooter />
      </div>
    </div>
    <IconButton
      v-if="!following"
      class="bc-jump"
      icon="down"
      :label="strings.latest"
      @click="jumpToEnd"
    />
  </div>
</template>
