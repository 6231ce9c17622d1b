import { parseArgs } from 'node:util'
import { CONTESTANTS } from './contestants.ts'
import { SECTIONS } from './rows/index.ts'

/** Rows that are programs of their own. */
export const SCRIPTS = ['bill', 'search', 'widget', 'apps', 'tenant', 'features']
const ROWS = [...Object.values(SECTIONS).flatMap(Object.keys), ...SCRIPTS]
const NAMES = Object.keys(CONTESTANTS)

const USAGE = `Usage: npm run bench -- [--only row,…] [--contestants name,…] [--samples n] [--profile]

  --only         ${ROWS.join(', ')}
  --contestants  ${NAMES.join(', ')}
  --samples      how many runs each median is taken from
  --profile      profiles Backchannel at the rows of --only, in place of timing them`

function choose(list: string | undefined, known: string[]) {
  const chosen = list?.split(',') ?? known
  const unknown = chosen.find((name) => !known.includes(name))
  if (unknown !== undefined) throw new Error(`Unknown name "${unknown}".`)
  return chosen
}

/** Reads the command line. On a mistake it prints the usage and exits. */
export function readOptions() {
  try {
    const text = { type: 'string' } as const
    const { values } = parseArgs({
      options: { only: text, contestants: text, samples: text, profile: { type: 'boolean' } },
    })
    if (!/^[1-9]\d*$/.test(values.samples ?? '1')) throw new Error('--samples takes 1 or more.')
    if (values.profile && !values.only) throw new Error('--profile needs --only.')
    return {
      rows: choose(values.only, ROWS),
      contestants: choose(values.contestants, NAMES),
      samples: values.samples ? Number(values.samples) : undefined,
      profile: values.profile,
    }
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`)
    process.exit(2)
  }
}
