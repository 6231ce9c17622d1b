import { describe, expect, test } from 'vitest'
import { ROUTES, startStack } from '../support/index.ts'
import { refusal, startChat, startProvider } from './provider.ts'
import { APIS, STREAMS } from './streams.ts'

const provider = await startProvider()
const stack = await startStack({
  entry: new URL('any-model.worker.ts', import.meta.url),
  vars: { MODEL_BASE_URL: provider.url, LIMITS: { historyChars: 20_000 } },
})
const file = (filename, mimeType, text) => ({
  type: 'document',
  source: { type: 'data', mimeType, value: Buffer.from(text).toString('base64') },
  metadata: { filename },
})
const PDF = file('report.pdf', 'application/pdf', '%PDF-1.7')
const CSV = file('prices.csv', 'text/csv', '\ufeffName;Preis\r\nKäse;1,50\r\n')

describe.each([...APIS, '@ai-sdk/openai', '@ai-sdk/anthropic'])('%s', (model) => {
  const newChat = (route) => startChat(stack, route, { headers: { 'x-model': model } })

  test.each(ROUTES)(
    'gets a PDF and a text file by name, in later turns too, on /%s',
    async (route) => {
      const chat = newChat(route)
      expect((await chat.say([PDF, CSV])).notices('content_skipped')).toEqual([])
      await chat.say('And?')
      for (const { raw, of } of provider.requests) {
        expect(raw).toContain('"report.pdf"')
        expect(raw).toMatch(/application\/pdf(;base64,|","data":")JVBERi0xLjc=/)
        expect(of('user')[0].text).toContain('"prices.csv"]\nName;Preis\r\nKäse;1,50')
      }
      expect(provider.requests).toHaveLength(2)
    },
  )
})

test('a PDF that the model refuses is skipped, and an image beside it is not', async () => {
  provider.script = ({ raw }) =>
    raw.includes('file_data') ? refusal('unsupported content[].type: file', 500) : 'Done.'
  const image = { type: 'image', source: { type: 'data', mimeType: 'image/png', value: 'AAAA' } }
  const run = await startChat(stack, 'agent', { headers: { 'x-model': 'chat-completions' } }).say([
    PDF,
    image,
  ])
  expect([run.text, run.notices('content_skipped')]).toEqual(['Done.', [{ kinds: ['document'] }]])
  expect(provider.requests.at(-1).raw).toContain('image_url')
})

test('a text file counts as text, and one that is not base64 is skipped', async () => {
  const headers = { 'x-model': 'messages' }
  const messages = [
    { id: 'm', role: 'user', content: [file('a.json', 'application/json', 'x'.repeat(20_001))] },
  ]
  expect((await stack.refusal({ headers, messages })).code).toBe('message_too_long')
  const run = await startChat(stack, 'agent', { headers }).say([
    { ...CSV, source: { ...CSV.source, value: '%' } },
  ])
  expect(run.notices('content_skipped')).toEqual([{ kinds: ['document'] }])
})

const PAGE = { url: 'https://example.com/a', title: 'A page' }
const CITATIONS = {
  'chat-completions': (page) => ({
    choices: [{ delta: { annotations: [{ type: 'url_citation', url_citation: page }] } }],
  }),
  responses: (page) => ({
    type: 'response.output_text.annotation.added',
    annotation: { type: 'url_citation', ...page },
  }),
  messages: (page) => ({
    type: 'content_block_delta',
    index: 0,
    delta: { type: 'citations_delta', citation: page },
  }),
}

test.each(APIS)(
  "%s's citations are the answer's sources, once each, and only web pages",
  async (api) => {
    const cited = [PAGE, PAGE, { url: 'javascript:alert(1)' }].map(CITATIONS[api])
    provider.script = () => ({ events: STREAMS[api]({ text: 'Hi' }).toSpliced(-2, 0, ...cited) })
    const { messages } = await stack.run({ headers: { 'x-model': api } })
    expect(messages).toMatchObject([{ content: 'Hi', metadata: { sources: [PAGE] } }])
  },
)
