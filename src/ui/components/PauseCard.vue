<script setup lang="ts">
import type { Interrupt } from '../../protocol/events.ts'
import { formatJson } from './content.ts'
import { useWidget, type ToolCallView } from './context.ts'
import { readAnswers, readFields } from './form.ts'
import { formMemoryOf } from './form-memory.ts'
import FormField from './FormField.vue'

const { interrupt } = defineProps<{ interrupt: Interrupt; call: ToolCallView }>()
const { chat, strings } = useWidget()
const isApproval = interrupt.reason === 'tool_call'
const memory = formMemoryOf(chat)
const entered = memory.answers.get(interrupt.id)
const fields = isApproval ? [] : readFields(interrupt.responseSchema)
if (entered) for (const field of fields) field.default = entered[field.name]

const answersIn = ({ currentTarget }: Event) =>
  readAnswers(fields, new FormData(currentTarget as HTMLFormElement))

function remember(event: Event) {
  memory.answers.set(interrupt.id, answersIn(event))
  memory.editedAfter = chat.error.value
}

const accept = (event: Event) =>
  chat.respond(interrupt.id, isApproval ? { approved: true } : answersIn(event))
const decline = () => chat.respond(interrupt.id, isApproval ? { approved: false } : undefined)
</script>

<template>
  <form class="bc-pause" @input="remember" @submit.prevent="accept">
    <strong>{{ isApproval ? strings.approval : interrupt.message }}</strong>
    <small class="bc-muted">{{ call.server }} · {{ call.name }}</small>
    <dl v-if="isApproval" class="bc-values">
      <template v-for="(value, name) in call.args" :key="name">
        <dt>{{ name }}</dt>
        <dd>
          <pre tabindex="0">{{ formatJson(value) }}</pre>
        </dd>
      </template>
    </dl>
    <FormField v-for="(field, index) in fields" :key="index" :field :name="`field-${index}`" />
    <div class="bc-actions">
      <button class="bc-button bc-primary">
        {{ isApproval ? strings.approve : strings.submit }}
      </button>
      <button type="button" class="bc-button" @click="decline">{{ strings.decline }}</button>
    </div>
  </form>
</template>
