<script lang="ts">
import { lazyModule } from './lazy.ts'

const math = lazyModule(() => import('../markdown/math.ts'))
</script>

<script setup lang="ts">
import { computed, shallowRef, watch } from 'vue'
import { adoptStyles } from '../styles.ts'
import { usePace } from './pace.ts'

const props = defineProps<{ tex: string; display: boolean }>()
const { module, isMissing } = math
const target = shallowRef<HTMLElement>()
const state = shallowRef<'waiting' | 'typeset' | 'faulty'>('waiting')
const showsSource = computed(() => (module.value ? state.value === 'faulty' : isMissing.value))

const { request } = usePace(() => {
  if (!module.value || !target.value) return
  const element = module.value.typeset(props.tex, props.display)
  adoptStyles(target.value, module.value.styles)
  target.value.replaceChildren(element ?? '')
  state.value = element ? 'typeset' : 'faulty'
})
watch([module, () => props.tex, () => props.display], request, { immediate: true })
void math.load()
</script>

<template>
  <span
    class="bc-math"
    :class="display ? 'bc-display' : { 'bc-long': tex.length > 40 }"
    :tabindex="display ? 0 : undefined"
    :aria-busy="state === 'waiting' && !showsSource"
  >
    <span ref="target" />
    <code v-if="showsSource">{{ tex }}</code>
  </span>
</template>
