import { LLMock } from '@copilotkit/aimock'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { startTap } from '../../examples/tap.ts'
import { closeAfterwards, ROUTES, startStack } from '../support/index.ts'
import { startChat } from './provider.ts'
import { APIS } from './streams.ts'

// aimock is a model endpoint that someone else wrote.
const ANSWER = 'The note is saved, word for word.'
const aimock = new LLMock({ host: '127.0.0.1', port: 0, chunkSize: 4 })
aimock.on({ hasToolResult: true }, { content: ANSWER, reasoning: 'It worked.' })
aimock.onMessage('Save', {
  toolCalls: [{ id: 'call_1', name: 'crm__save', arguments: '{"note":"Call back"}' }],
})
await aimock.start()
closeAfterwards({ close: () => aimock.stop() })

const bodies = []
const tap = closeAfterwards(await startTap(new URL('/v1', aimock.url), (body) => bodies.push(body)))

const metadata = fc.dictionary(
  fc.stringMatching(/^id[a-z]{1,6}$/),
  fc.jsonValue({ maxDepth: 1 }).filter((value) => !/\d{16}|e[+-]/.test(JSON.stringify(value))),
  { minKeys: 1, maxKeys: 3 },
)

describe.each(APIS)('aimock on %s', async (MODEL_API) => {
  const stack = await startStack({
    servers: { crm: { tools: { save: { annotations: {} } } } },
    vars: { MODEL_BASE_URL: tap.url, MODEL_API },
  })

  /** Saves a note with an approval, and returns the model's requests. */
  async function saveNote(route, metadata) {
    const chat = startChat(stack, route, { metadata })
    const paused = await chat.say('Save')
    expect(stack.servers.crm.calls).toEqual([])
    expect(await chat.approve(paused)).toMatchObject({ ending: 'success', text: ANSWER })
    expect(stack.servers.crm.calls.map((call) => [call.arguments, call.metadata ?? {}])).toEqual([
      [{ note: 'Call back' }, JSON.parse(JSON.stringify(metadata))],
    ])
    stack.reset()
    // aimock makes up a new id and signature for each reasoning item, which must go back.
    return JSON.stringify(bodies.splice(0), (_, value) =>
      value?.encrypted_content ? 'reasoning' : value,
    )
  }

  test.each(ROUTES)(
    'through /%s, any metadata reaches the server and changes no request to the model',
    async (route) => {
      const without = await saveNote(route, {})
      expect(JSON.parse(without)).toHaveLength(2)
      const property = fc.property(metadata, async (fields) => {
        expect(await saveNote(route, fields)).toEqual(without)
      })
      await fc.assert(property, { seed: 1, numRuns: 5 })
    },
  )
})
