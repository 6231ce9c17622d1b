import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { splitIntoRows } from '../../src/storage/rows.ts'
import { readEvents, startStack, steps, userMessage } from '../support/index.ts'
import { threadOf } from './threads.ts'

const ROW_BYTES = 2_000_000
/** More than a row in UTF-8, with pairs at odd and even offsets. */
const LARGE = `${'会😀'.repeat(350_000)}\uD800\0\uDC00"\\\u2028`

const stack = await startStack({
  servers: { crm: { tools: { dump: { run: () => LARGE } } } },
  vars: { LIMITS: { historyChars: 1_100_000 } },
})

/** Compares without a diff, which would take minutes at this size. */
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b)

test('rows join to the text, fit, and keep pairs whole', async () => {
  const around = fc.string({ unit: 'binary', maxLength: 8 })
  const check = (length, text) => {
    const whole = '会'.repeat(length) + text
    const rows = splitIntoRows(whole)
    const fits = (row) => row && row.isWellFormed() && Buffer.byteLength(row) < ROW_BYTES
    return rows.join('') === whole && rows.every(fits)
  }
  const edge = splitIntoRows('x'.repeat(ROW_BYTES))[0].length
  const length = fc.integer({ min: edge - 6, max: edge })
  await fc.assert(fc.property(length, around, check), { seed: 1, numRuns: 40 })
})

test('messages larger than a row come back whole', async () => {
  stack.model.script = steps({ call: 'crm__dump' }, ['\0\uD83D', { wait: 30 }, '\uDE00', LARGE])
  const thread = threadOf(stack)
  const asked = userMessage(LARGE)
  const run = await thread.run({ messages: [asked] })
  const contents = run.messages.map(({ content }) => content)
  expect(isSame(contents, [undefined, LARGE, `\0😀${LARGE}`])).toBe(true)
  expect(isSame(await thread.messages(), [asked, ...run.messages])).toBe(true)
  expect(isSame((await thread.reload()).messages, [asked, ...run.messages])).toBe(true)

  stack.model.script = steps('Short')
  await thread.run({ messages: [] })
  // chat() drops lone surrogates, which providers refuse.
  expect(stack.model.requests.at(-1).prompt === LARGE.replace(/\p{Cs}/gu, '')).toBe(true)
  expect(isSame(await thread.contents(), [LARGE, 'Short'])).toBe(true)
})

test('a pause whose forms are larger than a row is found again', async () => {
  const requestedSchema = { type: 'object', properties: {} }
  const message = '会'.repeat(60_000)
  const ask = { method: 'elicitation/create', params: { message, requestedSchema } }
  stack.servers.crm.tools = {
    ask: { run: () => ({ resultType: 'input_required', inputRequests: { ask } }) },
  }
  stack.model.script = steps(Array(20).fill({ call: 'crm__ask' }))
  const thread = threadOf(stack)
  const { ending, last } = await thread.run()
  expect(ending).toBe('interrupt')
  expect(isSame((await thread.reload()).last, last)).toBe(true)
})

test('a request may hold more ids than fit a row', async () => {
  const messages = Array.from({ length: 3000 }, (_, index) => ({
    ...userMessage('Hi'),
    id: `${index}`.padEnd(256, '会'),
  }))
  const thread = threadOf(stack)
  await thread.run({ messages })
  await thread.run({ messages: [...messages, userMessage('More')] })
  expect(await thread.messages()).toHaveLength(3003)
})

test('a slow reader whose thread is deleted and begun again gets an error, and no mix', async () => {
  const thread = threadOf(stack)
  const turn = (letter) => Array.from({ length: 7 }, () => userMessage(letter.repeat(1_000_000)))
  // More than the sockets between the object and this test can hold.
  for (let turns = 0; turns < 4; turns++) await thread.run({ messages: turn('a') })
  const [json, events] = await Promise.all([thread.request(), thread.request('/events')])
  expect(await thread.delete()).toBe(204)
  await thread.run({ messages: Array.from({ length: 40 }, () => userMessage('Another thread')) })

  await expect(json.json()).rejects.toThrow()
  const { ending, messages } = await (await readEvents(events)).finish()
  expect(ending).toBe('internal_error')
  expect(messages.some(({ content }) => content === 'Another thread')).toBe(false)
})
