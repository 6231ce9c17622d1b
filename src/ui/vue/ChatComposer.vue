<script setup lang="ts">
import { computed, shallowRef, watch } from 'vue'
import { isBlank } from '../../client/draft.ts'
import { ignore } from '../../client/errors.ts'
import { isAnswering } from '../../client/state.ts'
import type { Draft } from '../../client/types.ts'
import { useWidget } from './context.ts'
import IconButton from './IconButton.vue'
import { readImage } from './images.ts'
import MediaParts from './MediaParts.vue'

const { chat, strings } = useWidget()
const { draft, status } = chat
const picker = shallowRef<HTMLInputElement>()
const badImage = shallowRef(false)
const answering = computed(() => isAnswering(status.value))
watch(status, () => (badImage.value = false))
/** Settles once all images that were attached are in their draft. */
let reading = Promise.resolve()

async function send() {
  const [target, wasBad] = [draft.value, badImage.value]
  await reading
  // The user should see that an image is missing before the text goes without it.
  if (target !== draft.value || (badImage.value && !wasBad)) return
  await chat.send(target.text, target.images).catch(ignore)
}

function onKeydown(event: KeyboardEvent) {
  // Safari ends a composition before its Enter arrives, which then has only this key code.
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || event.keyCode === 229) return
  event.preventDefault()
  void send()
}

function attach(event: Event, list?: FileList | null) {
  const files = [...(list ?? [])]
  if (files.length === 0) return
  event.preventDefault()
  if (picker.value) picker.value.value = ''
  badImage.value = false
  reading = addImages(draft.value, files, reading)
}

async function addImages(target: Draft, files: File[], earlier: Promise<void>) {
  await earlier
  for (const file of files) {
    await readImage(file).then(
      (image) => (target.images = [...target.images, image]),
      () => (badImage.value = true),
    )
  }
}

function onPaste(event: ClipboardEvent) {
  // Office programs put a picture of the copied text beside it.
  if (!event.clipboardData?.getData('text/plain')) void attach(event, event.clipboardData?.files)
}
</script>

<template>
  <div class="bc-composer" @dragover.prevent @drop="attach($event, $event.dataTransfer?.files)">
    <div class="bc-attachments">
      <div v-for="(image, index) in draft.images" :key="index">
        <MediaParts :content="[image]" />
        <IconButton
          icon="close"
          :label="strings.removeImage"
          @click="draft.images = draft.images.toSpliced(index, 1)"
        />
      </div>
      <small v-if="badImage" role="alert">{{ strings.badImage }}</small>
    </div>
    <input
      ref="picker"
      type="file"
      accept="image/*"
      multiple
      hidden
      @change="attach($event, picker?.files)"
    />
    <IconButton icon="image" :label="strings.attach" @click="picker?.click()" />
    <!-- The wrapper holds an unseen copy of the text, which gives the field its height. -->
    <div class="bc-input" :data-text="draft.text">
      <textarea
        v-model="draft.text"
        rows="1"
        dir="auto"
        enterkeyhint="send"
        :aria-label="strings.message"
        :placeholder="strings.placeholder"
        @keydown="onKeydown"
        @paste="onPaste"
      />
    </div>
    <IconButton
      class="bc-primary"
      :icon="answering ? 'stop' : 'up'"
      :label="answering ? strings.stop : strings.send"
      :aria-disabled="!answering && isBlank(draft)"
      @click="answering ? chat.stop() : send()"
    />
  </div>
</template>
