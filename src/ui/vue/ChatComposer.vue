<script setup lang="ts">
import { computed, shallowRef, watch } from 'vue'
import { isBlank } from '../../client/draft.ts'
import { ignore } from '../../client/errors.ts'
import { isAnswering } from '../../client/state.ts'
import type { Attachment, Draft } from '../../client/types.ts'
import { filenameOf } from '../../protocol/attachments.ts'
import { fill } from '../strings.ts'
import { isSubmitKey } from './content.ts'
import { useWidget } from './context.ts'
import IconButton from './IconButton.vue'
import MediaParts from './MediaParts.vue'

/** A key after this long a quiet counts as turning to the composer, which may have kept the focus. */
const QUIET_MS = 5000

const { chat, strings } = useWidget()
const { draft, status } = chat
const picker = shallowRef<HTMLInputElement>()
/** Why each file that was last offered is not attached. */
const problems = shallowRef<string[]>([])
const answering = computed(() => isAnswering(status.value))
watch([status, draft], () => (problems.value = []))
/** Settles once all files that were attached are in their draft. */
let reading = Promise.resolve()
let typedAt = 0

async function send() {
  const [target, known] = [draft.value, problems.value.length]
  await reading
  // The user should see that a file is missing before the text goes without it.
  if (target !== draft.value || problems.value.length > known) return
  await chat.send(target.text, target.images).catch(ignore)
}

function onInput() {
  if (Date.now() - typedAt > QUIET_MS) void chat.warm()
  typedAt = Date.now()
}

function onKeydown(event: KeyboardEvent) {
  if (!isSubmitKey(event)) return
  event.preventDefault()
  void send()
}

function attach(event: Event, list?: FileList | null) {
  const files = [...(list ?? [])]
  if (files.length === 0) return
  event.preventDefault()
  if (picker.value) picker.value.value = ''
  problems.value = []
  reading = addFiles(draft.value, files, reading)
}

async function addFiles(target: Draft, files: File[], earlier: Promise<void>) {
  await earlier
  for (const file of files) {
    const result = await import('../attachments.ts')
      .then(({ readAttachment }) => readAttachment(file, target.images))
      .catch(() => 'badImage' as const)
    if (typeof result !== 'string') target.images = [...target.images, result]
    else problems.value = [...problems.value, fill(strings.value[result], file.name)]
  }
}

function removeLabel(part: Attachment): string {
  const name = filenameOf(part)
  return name ? fill(strings.value.removeFile, name) : strings.value.removeImage
}

function onPaste(event: ClipboardEvent) {
  // Office programs put a picture of the copied text beside it.
  if (!event.clipboardData?.getData('text/plain')) void attach(event, event.clipboardData?.files)
}

defineExpose({ attach })
</script>

<template>
  <div class="bc-composer">
    <div class="bc-attachments">
      <div v-for="(part, index) in draft.images" :key="index">
        <MediaParts :content="[part]" />
        <IconButton
          icon="close"
          :label="removeLabel(part)"
          @click="draft.images = draft.images.toSpliced(index, 1)"
        />
      </div>
      <small v-for="problem in problems" :key="problem" role="alert">{{ problem }}</small>
    </div>
    <input
      ref="picker"
      type="file"
      accept="image/*,text/*,.pdf,.csv,.tsv,.md,.markdown,.json,.jsonl,.log,.xml,.yaml,.yml"
      multiple
      hidden
      @change="attach($event, picker?.files)"
    />
    <IconButton icon="clip" :label="strings.attach" @click="picker?.click()" />
    <!-- The wrapper holds an unseen copy of the text, which gives the field its height. -->
    <div class="bc-input" :data-text="draft.text">
      <textarea
        v-model="draft.text"
        rows="1"
        dir="auto"
        enterkeyhint="send"
        :aria-label="strings.message"
        :placeholder="strings.placeholder"
        @focus="chat.warm()"
        @input="onInput"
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
