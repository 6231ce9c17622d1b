// Runs that store nothing, beside the peers that store nothing.
import type { Name } from '../contestants.ts'
import type { Api } from '../workload.ts'
import {
  CLOSEST,
  cpu,
  delay,
  firstToken,
  gzipped,
  HALF,
  lessWidget,
  QUARTER,
  trail,
  UNTIL_OPTIMISED,
  wholeRun,
} from './row.ts'
import type { Row } from './row.ts'
import * as target from './targets.ts'

const EVERYONE: Name[] = ['stock', 'ai-sdk', 'copilotkit', 'floor']
const SOONER = [target.ofBestPeer(1, 3.5), target.NEAR_FLOOR]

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
    metrics: [wholeRun(), delay(QUARTER), cpu(HALF)],
    warmUps: UNTIL_OPTIMISED,
    samples: 15,
  },
  'tools-session': {
    title: 'Three parallel 100 ms tools',
    workload: { calls: 3, servers: 'session' },
    against: EVERYONE,
    metrics: [wholeRun(), delay(target.ofBestPeer(2, 3)), cpu(HALF)],
    warmUps: UNTIL_OPTIMISED,
    samples: 15,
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
