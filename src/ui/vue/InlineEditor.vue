<script setup lang="ts">
import { onMounted, shallowRef } from 'vue'
import { isSubmitKey } from './content.ts'
import { useWidget } from './context.ts'

const props = defineProps<{
  label: string
  /** The words on the button that saves. */
  action: string
  initial?: string
  maxlength?: number
}>()
const emit = defineEmits<{ save: [text: string]; change: [text: string]; cancel: [] }>()
const { strings } = useWidget()
const field = shallowRef<HTMLTextAreaElement>()
const text = shallowRef(props.initial ?? '')
const save = () => text.value.trim() && emit('save', text.value)

function onKeydown(event: KeyboardEvent) {
  if (isSubmitKey(event)) {
    event.preventDefault()
    save()
  } else if (event.key === 'Escape' && !event.isComposing) {
    // It closes only this editor, and not the panel too.
    event.stopPropagation()
    emit('cancel')
  }
}

onMounted(() => field.value?.focus())
</script>

<template>
  <div class="bc-editor">
    <div class="bc-input" :data-text="text">
      <textarea
        ref="field"
        v-model="text"
        rows="1"
        dir="auto"
        :maxlength
        :aria-label="label"
        :placeholder="label"
        @input="emit('change', text)"
        @keydown="onKeydown"
      />
    </div>
    <div class="bc-actions">
      <button type="button" class="bc-button" @click="emit('cancel')">{{ strings.cancel }}</button>
      <button
        type="button"
        class="bc-button bc-primary"
        :aria-disabled="!text.trim()"
        @click="save"
      >
        {{ action }}
      </button>
    </div>
  </div>
</template>
