<script setup lang="ts">
import { onMounted, shallowRef } from 'vue'
import { fill } from '../strings.ts'
import { humanize } from './content.ts'
import { useWidget } from './context.ts'
import { inputAttributes, type Field } from './form.ts'

const { field } = defineProps<{ field: Field; name: string; refused: boolean }>()
const { strings } = useWidget()
const group = shallowRef<HTMLElement>()
const label = (field.title ?? humanize(field.name)) + (field.required ? ' *' : '')
const isDefault = (value: unknown) => [field.default].flat().includes(value)

/** HTML has no attribute for how many boxes must be ticked. */
function checkCount() {
  const { minItems = 0, maxItems = Infinity, required } = field
  const count = group.value?.querySelectorAll(':checked').length ?? 0
  let problem = count > maxItems ? fill(strings.value.chooseFewer, maxItems) : ''
  if (count < minItems && (required || count > 0))
    problem = fill(strings.value.chooseMore, minItems)
  group.value?.querySelector('input')?.setCustomValidity(problem)
}
onMounted(checkCount)
</script>

<template>
  <fieldset v-if="field.type === 'array'" ref="group" class="bc-field" @change="checkCount">
    <legend>{{ label }}</legend>
    <label v-for="(choice, index) in field.choices" :key="index">
      <input type="checkbox" :name :value="index" :defaultChecked="isDefault(choice.value)" />
      {{ choice.label }}
    </label>
    <small v-if="field.description" class="bc-muted">{{ field.description }}</small>
    <small v-if="refused" role="alert">{{ strings.badValue }}</small>
  </fieldset>
  <label v-else class="bc-field">
    <span>{{ label }}</span>
    <select v-if="field.choices" :name :required="field.required">
      <option value="" />
      <option
        v-for="(choice, index) in field.choices"
        :key="index"
        :value="index"
        :defaultSelected="isDefault(choice.value)"
      >
        {{ choice.label }}
      </option>
    </select>
    <input v-else :name v-bind="inputAttributes(field)" />
    <small v-if="field.description" class="bc-muted">{{ field.description }}</small>
    <small v-if="refused" role="alert">{{ strings.badValue }}</small>
  </label>
</template>
