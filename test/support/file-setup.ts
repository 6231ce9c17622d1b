// Runs before each test file.
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, vi } from 'vitest'

const DAY_MS = 86_400_000

// Budgets and usage are kept by the UTC day, so no file starts in the last minute of one.
const leftOfDay = DAY_MS - (Date.now() % DAY_MS)
if (leftOfDay < 60_000) await sleep(leftOfDay + 1000)

// Files share a process, but only for its packages: the project's own modules start afresh.
vi.resetModules()
afterAll(() => void vi.unstubAllEnvs())
