<script setup lang="ts">
import { shallowRef } from 'vue'
import type { ConnectionSummary } from '../../protocol/connections.ts'
import { useAttempt } from './attempt.ts'
import ConnectButton from './ConnectButton.vue'
import { useWidget } from './context.ts'
import ErrorNote from './ErrorNote.vue'

const { chat, strings } = useWidget()
const { failure, attempt } = useAttempt()
const connections = shallowRef<ConnectionSummary[]>()
const load = async () => (connections.value = await chat.listConnections())
const disconnect = (server: string) => attempt(() => chat.disconnectAccount(server).then(load))

void attempt(load)
</script>

<template>
  <div class="bc-scroll">
    <div class="bc-column">
      <ErrorNote v-if="failure" v-bind="failure" />
      <p v-else-if="!connections" class="bc-welcome bc-muted">{{ strings.loading }}</p>
      <ul class="bc-chats bc-connections" :aria-label="strings.connections">
        <li v-for="{ server, connected } in connections" :key="server">
          <div>
            <span>{{ server }}</span>
            <small class="bc-muted">{{
              connected ? strings.connected : strings.notConnected
            }}</small>
          </div>
          <button v-if="connected" type="button" class="bc-button" @click="disconnect(server)">
            {{ strings.disconnect }}
          </button>
          <ConnectButton v-else :server @ready="attempt(load)" />
        </li>
      </ul>
    </div>
  </div>
</template>
