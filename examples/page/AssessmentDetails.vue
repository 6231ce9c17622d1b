<script setup lang="ts">
import type { Assessment } from '../api.ts'

defineProps<{ assessment: Assessment }>()
</script>

<template>
  <section class="card details" aria-label="Open assessment">
    <h2>{{ assessment.title }}</h2>
    <p class="muted">{{ assessment.vendor }} · {{ assessment.status }}</p>
    <p><strong class="score">{{ assessment.score }}</strong> of 100</p>
    <p v-if="assessment.nextReview">Next review: {{ assessment.nextReview }}</p>
    <ul>
      <li v-for="{ key, title, severity, resolved } in assessment.findings" :key>
        {{ title }}
        <span class="tag" :class="resolved ? 'good' : severity">
          {{ resolved ? 'resolved' : severity }}
        </span>
      </li>
    </ul>
  </section>
</template>
