import type { TokenUsage } from '@ag-ui/core'
import type { Config, RunSettings } from '../config/config.ts'
import type { SessionStore } from '../tools/sessions.ts'
import type { ConnectionStore, Standby } from '../tools/sources.ts'
import type { PlannedCall } from '../tools/toolbox.ts'
import type { Memory } from '../util/memory.ts'
import type { CallOfApp } from './calls.ts'
import type { Pause, PauseStore } from './pause.ts'
import type { RunRequest } from './request.ts'

/** Counts a run's tokens against its caller's budgets. */
export interface Meter {
  /** Called before each model request. Rejects with a `RunError` once a budget is spent. */
  check(): Promise<void>
  /** Called after each model request. `usage` is an estimate if the provider reported none. */
  add(model: string, usage: TokenUsage): void
}

/** What the Worker, or a thread's Durable Object, lends to a run. */
export interface RunHost {
  config: Config
  pauses: PauseStore
  /** Where sessions last between runs. Without it, they last for one run and its pauses. */
  sessions?: SessionStore
  /** What was made ready ahead of the run. */
  standby?: Standby
  /** The accounts that the caller has connected. */
  connections?: ConnectionStore
  /** The isolate's memory, which the run's events and the replies of tools are taken from. */
  memory?: Memory
  meter?: Meter
  /** Given if the request is still being stored. The model's output waits for it. */
  stored?: Promise<void>
  /** Called just before a write is sent. If this throws, it is not sent. */
  beforeWrite?(toolCallId: string): void
  waitUntil(work: Promise<unknown>): void
}

/** A run that can no longer be refused. */
export interface AdmittedRun {
  request: RunRequest
  settings: RunSettings
  /** The pause that it answers, which has been taken from the store. */
  pause: Pause | undefined
  /** That pause's calls. Empty if there is none. */
  resumed: PlannedCall[]
  /** The request's `appCall`, once its view has been found. */
  appCall?: CallOfApp
}
