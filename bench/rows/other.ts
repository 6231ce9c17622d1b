// What each of Backchannel's features costs, and how it bears large inputs.
import { DEFAULT_WORKLOAD, type Workload } from '../workload.ts'
import { CLOSEST, cpu, firstToken, rowsWritten, startUp, trail, wholeRun } from './row.ts'
import type { Row } from './row.ts'
import * as target from './targets.ts'

const LINEAR = [wholeRun(target.timesTenth(10)), cpu(target.timesTenth(10))]

const besideAgent = (title: string, storedMessages: number): Row => ({
  title: `${title}; the baseline is /agent`,
  workload: { storedMessages },
  baseline: { storedMessages: undefined },
  against: ['baseline'],
  metrics: [firstToken(target.overBaseline(10)), cpu()],
})

const withBudgets = (title: string, storedMessages?: number): Row => ({
  title: `${title} with budgets and all hooks; the baseline has none`,
  workload: { jwt: true, operator: true, storedMessages },
  baseline: { operator: false },
  against: ['baseline'],
  metrics: [firstToken(target.NEAR_BASELINE), cpu()],
  samples: 15,
})

const writes = (title: string, workload: Partial<Workload>, tenth: Partial<Workload>) => ({
  title,
  workload: { ...workload, countRows: true },
  tenth,
  against: [],
  warmUps: 0,
  samples: 1,
})

const scaling = (title: string, workload: Partial<Workload>, tenth: Partial<Workload>): Row => ({
  title,
  workload,
  tenth,
  against: CLOSEST,
  metrics: LINEAR,
  warmUps: 3,
  samples: 3,
})

export const OTHER_ROWS: Record<string, Row> = {
  cold: {
    title: 'A cold isolate and its first run',
    workload: {},
    against: CLOSEST,
    metrics: [startUp(), firstToken(), cpu()],
    cold: true,
    samples: 5,
  },
  uncached: {
    title: 'No caching allowed; the baseline may cache',
    workload: { servers: 'uncached' },
    baseline: { servers: 'modern' },
    against: ['baseline', 'ai-sdk'],
    // The list is fetched while the model is asked.
    metrics: [firstToken(target.overBaseline(DEFAULT_WORKLOAD.latencyMs / 4)), cpu()],
  },
  jwt: {
    title: 'An RS256 token and a pin; the baseline has neither',
    workload: { jwt: true },
    baseline: { jwt: false },
    against: ['baseline'],
    metrics: [firstToken(), cpu()],
  },
  oauth: {
    title: 'A user with three connected accounts; the baseline has fixed headers',
    workload: { credentials: 'oauth' },
    baseline: { credentials: 'header' },
    against: ['baseline'],
    metrics: [firstToken(target.NEAR_BASELINE), cpu()],
    samples: 15,
  },
  'thread-new': besideAgent('A new thread', 0),
  'thread-existing': besideAgent('A thread of 10 messages', 10),
  budgets: withBudgets('A run on /agent'),
  'budgets-thread': withBudgets('A run on a thread', 10),
  'writes-burst': {
    ...writes(
      '1,000 tokens in a burst, on a new thread',
      { storedMessages: 0, tokens: 1000 },
      { tokens: 100 },
    ),
    metrics: [rowsWritten(target.atMost(30))],
  },
  'writes-paced': {
    ...writes(
      '1,000 tokens 10 ms apart, on a new thread',
      { storedMessages: 0, tokens: 1000, paceMs: 10 },
      { tokens: 100 },
    ),
    metrics: [rowsWritten(target.atMost(30)), trail(target.atMost(50))],
  },
  'writes-long-thread': {
    ...writes(
      'A run on a thread of 2,000 messages',
      { storedMessages: 2000 },
      { storedMessages: 200 },
    ),
    metrics: [rowsWritten(target.timesTenth(1)), firstToken(), cpu()],
    samples: 3,
  },
  'many-tools': scaling(
    '20 servers with 1,000 tools',
    { serverCount: 20, toolsPerServer: 50 },
    { serverCount: 2 },
  ),
  'large-result': scaling(
    'A 1 MB tool result, with limits raised so that it is not cut',
    { calls: 1, resultChars: 1e6, limits: { resultChars: 2e6, historyChars: 2e6 } },
    { resultChars: 1e5 },
  ),
  'long-history': scaling(
    '5,000 messages, with limits raised so that none is dropped',
    { messages: 5000, limits: { historyChars: 2e6 } },
    { messages: 500 },
  ),
  'many-runs': {
    ...scaling('100 runs at once', { runsAtOnce: 100 }, { runsAtOnce: 10 }),
    against: ['stock', 'floor'],
    warmUps: 1,
  },
}
