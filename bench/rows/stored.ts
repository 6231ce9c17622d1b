// Stored chats, as the widget uses them, beside Cloudflare Agents.
import {
  cpu,
  delay,
  firstToken,
  firstTokenDelay,
  HALF,
  QUARTER,
  startUp,
  trail,
  UNTIL_OPTIMISED,
  wholeRun,
} from './row.ts'
import type { Row } from './row.ts'
import * as target from './targets.ts'

const stored = (row: Omit<Row, 'against'>): Row => ({
  ...row,
  workload: { ...row.workload, openMs: 500 },
  against: ['cf-agents', 'floor'],
})

export const STORED_ROWS: Record<string, Row> = {
  'stored-cold': stored({
    title: 'A new chat in a cold isolate',
    workload: {},
    metrics: [startUp(), firstToken(), firstTokenDelay(HALF), cpu()],
    cold: true,
  }),
  'stored-uncached': stored({
    title: 'A new chat',
    workload: { servers: 'uncached' },
    metrics: [firstToken(), firstTokenDelay(target.BEST_PEER), cpu()],
  }),
  'stored-new': stored({
    title: 'A new chat',
    workload: {},
    metrics: [firstToken(), firstTokenDelay(HALF), cpu()],
  }),
  'stored-tools-session': stored({
    title: 'Three parallel 100 ms tools, second turn',
    workload: { calls: 3, servers: 'session', earlierTurns: 1 },
    metrics: [wholeRun(), delay(HALF), cpu()],
  }),
  'stored-tools': stored({
    title: 'Three parallel 100 ms tools, second turn',
    workload: { calls: 3, earlierTurns: 1 },
    metrics: [wholeRun(), delay(QUARTER), cpu(QUARTER)],
    // Each is two turns.
    warmUps: UNTIL_OPTIMISED / 2,
  }),
  'stored-tools-new': stored({
    title: 'Three parallel 100 ms tools, in a new chat',
    workload: { calls: 3 },
    metrics: [wholeRun(), delay(), cpu(QUARTER)],
    warmUps: UNTIL_OPTIMISED,
  }),
  'stored-paced': stored({
    title: '500 tokens, 10 ms apart, in a new chat',
    workload: { tokens: 500, paceMs: 10 },
    metrics: [cpu(QUARTER), trail()],
    warmUps: 8,
    samples: 3,
  }),
}
