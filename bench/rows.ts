import type { Name } from './contestants.ts'
import type { Sample } from './lane.ts'
import * as target from './targets.ts'
import { DEFAULT_WORKLOAD, type Api, type Workload } from './workload.ts'

/** One printed line of a row. */
export interface Metric {
  label: string
  of: keyof Sample
  aboveFloor?: boolean
  targets: target.Target[]
}

export interface Row {
  title: string
  workload: Partial<Workload>
  /** Who takes turns with Backchannel. */
  against: Name[]
  metrics: Metric[]
  /** What differs for the `baseline` contestant. */
  baseline?: Partial<Workload>
  /** What differs at a tenth of the size, which is measured too. */
  tenth?: Partial<Workload>
  /** Each sample gets a new workerd. */
  cold?: boolean
  warmUps?: number
  samples?: number
}

const metric =
  (label: string, of: keyof Sample, aboveFloor = false) =>
  (...targets: target.Target[]): Metric => ({ label, of, aboveFloor, targets })

const firstToken = metric('first token, ms', 'firstTokenMs')
const wholeRun = metric('whole run, ms', 'wholeRunMs')
const delay = metric('above the floor, ms', 'wholeRunMs', true)
const firstTokenDelay = metric('above the floor, ms', 'firstTokenMs', true)
const trail = metric('longest trail, ms', 'trailMs')
const cpu = metric('CPU, ms', 'cpuMs')
const startUp = metric('workerd start-up, ms', 'startUpMs')
const rowsWritten = metric('rows written', 'rowsWritten')
const gzipped = metric('gzipped, KiB', 'gzippedKiB')
const lessWidget = metric('less the widget, KiB', 'serviceKiB')

const EVERYONE: Name[] = ['stock', 'ai-sdk', 'copilotkit', 'floor']
// CopilotKit connects to one server after another, and would take most of the time.
const CLOSEST: Name[] = ['stock', 'ai-sdk', 'floor']
// The CPU time of a short run keeps falling for about this many runs, as V8 optimises.
const UNTIL_OPTIMISED = 100
const HALF = target.ofBestPeer(1, 2)
const SOONER = [target.ofBestPeer(1, 3.5), target.NEAR_FLOOR]
const LINEAR = [wholeRun(target.timesTenth(10)), cpu(target.timesTenth(10))]

const formatRows = (api: Api, against: Name[]): Record<string, Row> => ({
  [`first-token-${api}`]: {
    title: `A short answer on ${api}`,
    workload: { api },
    against,
    metrics: [firstToken(target.NEAR_FLOOR)],
  },
  [`burst-${api}`]: {
    title: `4,000 tokens in a burst on ${api}`,
    workload: { api, tokens: 4000 },
    against,
    metrics: [cpu(HALF)],
    warmUps: 2,
    samples: 3,
  },
})

export const HEADLINE_ROWS: Record<string, Row> = {
  'first-token': {
    title: 'A short answer',
    workload: {},
    against: EVERYONE,
    metrics: [firstToken(...SOONER)],
  },
  'first-token-modern': {
    title: 'A short answer',
    workload: { servers: 'modern' },
    against: CLOSEST,
    metrics: [firstToken(...SOONER)],
  },
  tools: {
    title: 'Three parallel 100 ms tools',
    workload: { calls: 3 },
    against: EVERYONE,
    metrics: [wholeRun(), delay(target.ofBestPeer(1, 4)), cpu(HALF)],
    warmUps: UNTIL_OPTIMISED,
    samples: 5,
  },
  'tools-session': {
    title: 'Three parallel 100 ms tools',
    workload: { calls: 3, servers: 'session' },
    against: EVERYONE,
    metrics: [wholeRun(), delay(target.ofBestPeer(2, 3)), cpu()],
    samples: 5,
  },
  burst: {
    title: '4,000 tokens in a burst',
    workload: { tokens: 4000 },
    against: EVERYONE,
    metrics: [cpu(HALF)],
    warmUps: 2,
    samples: 3,
  },
  ...formatRows('responses', CLOSEST),
  // TanStack AI 1.11 has no adapter for Messages.
  ...formatRows('messages', ['ai-sdk', 'floor']),
  paced: {
    title: '500 tokens, 10 ms apart',
    workload: { tokens: 500, paceMs: 10 },
    against: EVERYONE,
    metrics: [cpu(HALF), trail(target.atMost(50))],
    warmUps: 8,
    samples: 3,
  },
  history: {
    title: 'A history of 400 messages',
    workload: { messages: 400 },
    against: EVERYONE,
    metrics: [cpu(HALF)],
    warmUps: UNTIL_OPTIMISED,
  },
  size: {
    title: 'The Worker as deployed',
    workload: {},
    against: EVERYONE,
    metrics: [gzipped(), lessWidget(target.BEST_PEER)],
    warmUps: 0,
    samples: 1,
  },
}

const QUARTER = target.ofBestPeer(1, 4)

const stored = (title: string, workload: Partial<Workload>, metrics: Metric[]): Row => ({
  title,
  workload: { ...workload, openMs: 500 },
  against: ['cf-agents', 'floor'],
  metrics,
})

export const STORED_ROWS: Record<string, Row> = {
  'stored-cold': {
    ...stored('A new chat in a cold isolate', {}, [
      startUp(),
      firstToken(),
      firstTokenDelay(HALF),
      cpu(),
    ]),
    cold: true,
  },
  'stored-uncached': stored('A new chat', { servers: 'uncached' }, [
    firstToken(),
    firstTokenDelay(target.BEST_PEER),
    cpu(),
  ]),
  'stored-new': stored('A new chat', {}, [firstToken(), firstTokenDelay(HALF), cpu()]),
  'stored-tools-session': stored(
    'Three parallel 100 ms tools, second turn',
    { calls: 3, servers: 'session', earlierTurns: 1 },
    [wholeRun(), delay(HALF), cpu()],
  ),
  'stored-tools': {
    ...stored('Three parallel 100 ms tools, second turn', { calls: 3, earlierTurns: 1 }, [
      wholeRun(),
      delay(QUARTER),
      cpu(QUARTER),
    ]),
    warmUps: UNTIL_OPTIMISED / 2,
  },
  'stored-tools-new': {
    ...stored('Three parallel 100 ms tools in a new chat', { calls: 3 }, [
      wholeRun(),
      delay(),
      cpu(QUARTER),
    ]),
    warmUps: UNTIL_OPTIMISED,
  },
  'stored-paced': {
    ...stored('500 tokens, 10 ms apart, in a new chat', { tokens: 500, paceMs: 10 }, [
      cpu(QUARTER),
      trail(),
    ]),
    warmUps: 8,
    samples: 3,
  },
}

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
    // One round trip more, and not two.
    metrics: [firstToken(target.overBaseline(DEFAULT_WORKLOAD.latencyMs * 1.5)), cpu()],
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
