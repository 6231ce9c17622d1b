<script setup lang="ts">
import type { Interrupt } from '../../protocol/events.ts'
import { fill } from '../strings.ts'
import { formatJson, humanize } from './content.ts'
import type { ToolCallView } from '../types.ts'
import { useWidget } from './context.ts'
import { readAnswers, readFields, type Field } from './form.ts'
import { errorAtLastEdit, useEntry } from './form-memory.ts'
import FormField from './FormField.vue'

const { interrupt } = defineProps<{ interrupt: Interrupt; call: ToolCallView }>()
const { chat, strings } = useWidget()
const { turnLabel } = chat
const isApproval = interrupt.reason === 'tool_call'
const entered = useEntry<Record<string, unknown>>(() => `form ${interrupt.id}`)
const fields = isApproval ? [] : readFields(interrupt.responseSchema)
if (entered.value) for (const field of fields) field.default = entered.value[field.name]

const answersIn = ({ currentTarget }: Event) =>
  readAnswers(fields, new FormData(currentTarget as HTMLFormElement))

function remember(event: Event) {
  entered.value = answersIn(event)
  errorAtLastEdit.value = chat.error.value
}

/** The service checks more than a browser does, such as whether an address has a whole domain. */
function isRefused({ name }: Field): boolean {
  const error = chat.error.value
  return error !== errorAtLastEdit.value && !!error?.fields?.includes(name)
}

async function respond(payload: unknown) {
  // Answers go together with the last one, and their forms return if they are refused.
  const isLast = chat.interrupts.value.length === 1
  await chat.respond(interrupt.id, payload)
  if (isLast && !chat.interrupts.value.some(({ id }) => id === interrupt.id))
    entered.value = undefined
}

const accept = (event: Event) => respond(isApproval ? { approved: true } : answersIn(event))
const decline = () => respond(isApproval ? { approved: false } : undefined)
</script>

<template>
  <form class="bc-pause" @input="remember" @submit.prevent="accept">
    <strong>{{ isApproval ? strings.approval : interrupt.message }}</strong>
    <span v-if="isApproval">{{
      fill(
        call.fromApp ? strings.approvalApp : strings.approvalAction,
        call.title ?? humanize(call.name),
      )
    }}</span>
    <span v-if="turnLabel">{{ fill(strings.approvalScope, turnLabel) }}</span>
    <small class="bc-muted">{{ call.server }} · {{ call.name }}</small>
    <dl v-if="isApproval" class="bc-values">
      <template v-for="(value, name) in call.args" :key="name">
        <dt>{{ name }}</dt>
        <dd>
          <pre tabindex="0">{{ formatJson(value) }}</pre>
        </dd>
      </template>
    </dl>
    <FormField
      v-for="(field, index) in fields"
      :key="index"
      :field
      :name="`field-${index}`"
      :refused="isRefused(field)"
    />
    <div class="bc-actions">
      <button class="bc-button bc-primary">
        {{ isApproval ? strings.approve : strings.submit }}
      </button>
      <button type="button" class="bc-button" @click="decline">{{ strings.decline }}</button>
    </div>
  </form>
</template>
