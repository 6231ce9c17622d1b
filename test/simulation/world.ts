// The service that all sequences share: the real Worker, a real MCP server and a scripted model.
import { setTimeout as sleep } from 'node:timers/promises'
import { SECRET } from '../http/tokens.ts'
import { startStack } from '../support/index.ts'

/** Each typed text is one such word, as in `s12-ann-north-3-pay`. It ends in what it asks for. */
export const WORD = /s(\d+)-(\w+-\w+)-\d+-(talk|read|note|pay|paytwice)\b/g

export const RESTARTABLE = new URL('restart.worker.ts', import.meta.url)

/** `note` is a write that needs no approval. */
const CALLS = { talk: [], read: ['read'], note: ['note'], pay: ['pay'], paytwice: ['pay', 'pay'] }
const TOOL_NAMES = { read: 'bank__read', pay: 'bank__pay', note: 'diary__note' }

export async function startWorld(entry = RESTARTABLE) {
  const records = new Map()
  /** What the model and the servers have seen of one sequence. */
  function recordOf(seed) {
    if (!records.has(seed))
      records.set(seed, { writes: [], violations: [], modelFaults: [], calls: 0, lastRequest: {} })
    return records.get(seed)
  }

  const write = (tool) => ({
    annotations: {},
    async run({ seed, word, ref }, { _meta }) {
      recordOf(seed).writes.push({ tool, word, ref, site: _meta.site })
      // Long enough for a Stop or a restart to come in the middle.
      await sleep(25)
      return 'Written.'
    },
  })

  /** A sensible model: it asks for what the user wants, unless it reads that it has asked already. */
  function* answer({ raw, prompt, step }) {
    const [word, seed, , intent] = [
      ...JSON.stringify(prompt).replaceAll('\\n', ' ').matchAll(WORD),
    ].at(-1)
    const record = recordOf(Number(seed))
    record.lastRequest[word] = raw
    for (const { ref } of record.writes.filter((done) => done.word === word))
      if (!raw.includes(ref)) record.violations.push(`1: the model was asked again without ${ref}`)

    const fault = record.modelFaults.shift()
    if (fault === 'refusal') return yield { status: 400, body: { error: { message: 'No.' } } }
    yield `About ${word}: `
    if (fault === 'cut') return yield { fault: 'end' }
    yield { wait: 15 }
    if (step > 0 || intent === 'talk') return yield 'done.'
    for (const tool of CALLS[intent]) {
      const ref = `ref-${seed}-${++record.calls}.`
      yield { call: TOOL_NAMES[tool], args: { seed: Number(seed), word, ref } }
    }
  }

  const cacheHint = { ttlMs: 3_600_000, cacheScope: 'public' }
  const stack = await startStack({
    entry,
    script: (request) => [...answer(request)],
    servers: {
      bank: { cacheHint, tools: { read: {}, pay: write('pay') } },
      diary: { cacheHint, tools: { note: write('note') }, settings: { approval: 'never' } },
    },
    vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } },
  })
  return { stack, recordOf }
}
