import { randomBytes } from 'node:crypto'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { createClient, readEvents, readProblem, startStack, steps } from '../support/index.ts'
import { userMessage } from '../support/index.ts'
import { readStorage, storageFolder } from './storage.ts'
import { threadOf } from './threads.ts'

const REFS = '?media=refs'
const base64 = (bytes) => randomBytes(bytes).toString('base64')
const part = (value, mimeType = 'image/png', type = 'image') => ({
  type,
  source: { type: 'data', value, mimeType },
})
const text = (text) => ({ type: 'text', text })

let screenshot
const persist = storageFolder()
const shoot = () => ({ content: [{ type: 'image', data: screenshot, mimeType: 'image/png' }] })
const stack = await startStack({ persist, servers: { crm: { tools: { shoot: { run: shoot } } } } })
const { model } = stack

const fetchRef = ({ source }, client = stack) => client.request(source.value)
const bytesOf = async (ref) => Buffer.from(await (await fetchRef(ref)).arrayBuffer())
/** How many stored rows hold the start of this data. */
const copiesOf = (value) =>
  Object.values(readStorage(persist))
    .flat()
    .filter(({ json }) => json?.includes(value.slice(0, 40))).length

test('media is stored once, and comes inline or as references on every route', async () => {
  screenshot = base64(150_000)
  const photo = base64(150_000)
  const thread = threadOf(stack, 'a/b c')
  model.script = steps({ call: 'crm__shoot' })
  const inline = await thread.run({ prompt: [text('Look'), part(photo)] })
  expect(inline.results[0].content).toEqual([part(screenshot)])
  const input = { runId: 'refs', messages: [userMessage([part(photo)])] }
  const live = await thread.run({ ...input, query: REFS })
  expect([copiesOf(photo), copiesOf(screenshot)]).toEqual([1, 1])

  const refs = await thread.stored(REFS)
  const { events } = await (await readEvents(await thread.request(`/events${REFS}`))).finish()
  expect(events[1].messages).toEqual(refs)
  expect(JSON.stringify(refs).length).toBeLessThan(5000)
  expect(live.results[0].content).toEqual(refs[2].content)
  expect(refs[0].content[1]).toEqual({
    type: 'image',
    source: {
      type: 'url',
      value: expect.stringMatching(/^\/threads\/a%2Fb%20c\/media\/[\w-]+$/),
      mimeType: 'image/png',
    },
  })
  expect((await bytesOf(refs[0].content[1])).toString('base64')).toBe(photo)
  expect((await bytesOf(refs[2].content[0])).toString('base64')).toBe(screenshot)

  const stored = await thread.messages()
  expect([stored[0].content[1], stored[2].content[0]]).toEqual([part(photo), part(screenshot)])
  expect((await thread.reload()).messages).toEqual(stored)
  expect((await thread.run(input)).results[0].content).toEqual([part(screenshot)])

  const { raw } = model.requests.at(-1)
  expect([raw.includes(photo), raw.includes(screenshot.slice(0, 40))]).toEqual([true, false])
})

test('whatever a part holds comes back inline as it was sent', async () => {
  const any = fc.string({ unit: 'binary', maxLength: 20 })
  const odd = fc.oneof(any, fc.constantFrom('', '\uD800', '"type":"stored"', 'x'.repeat(131_071)))
  const source = fc.oneof(
    fc.record({
      type: fc.constant('data'),
      value: fc.tuple(odd, odd).map((two) => two.join('')),
      mimeType: any,
    }),
    fc.record({
      type: fc.constant('url'),
      value: odd.map((value) => `data:image/png;base64,${value}`),
    }),
    fc.record({ type: fc.constantFrom('url', 'file'), value: any }),
  )
  const media = fc.record({ type: fc.constantFrom('image', 'audio', 'video', 'document'), source })
  const parts = fc.array(fc.oneof(media, any.map(text)), { maxLength: 4 })
  const property = fc.property(parts, async (content) => {
    const thread = threadOf(stack)
    const message = userMessage(content)
    await thread.run({ messages: [message] })
    const [{ id, content: refs }] = await thread.stored(REFS)
    for (const ref of refs.filter(({ source }) => source?.value.startsWith('/threads/')))
      await bytesOf(ref)
    // Neither form is an edit, so the stored message stays as it is.
    const [before] = await thread.stored()
    for (const same of [content, refs])
      await thread.run({ messages: [{ ...message, id, content: same }] })
    expect((await thread.stored())[0]).toEqual(before)
    expect(before.content).toEqual(content)
  })
  await fc.assert(property, { seed: 3, numRuns: 20 })
})

test('base64 that is wrapped, URL-safe or unpadded gives its bytes', async () => {
  const bytes = randomBytes(200_000)
  const forms = [bytes.toString('base64').replace(/.{76}/g, '$&\r\n'), bytes.toString('base64url')]
  const thread = threadOf(stack)
  await thread.run({ prompt: forms.map((value) => part(value)) })
  for (const ref of (await thread.stored(REFS))[0].content)
    expect((await bytesOf(ref)).equals(bytes)).toBe(true)
})

test('two files with one checksum stay apart', async () => {
  const values = ['declinate', 'macallums']
  const thread = threadOf(stack)
  await thread.run({ prompt: values.map((value) => part(value)) })
  expect((await thread.contents())[0]).toEqual(values.map((value) => part(value)))
})

test('an edit keeps the media that it refers to, and the rest is erased', async () => {
  const [kept, dropped] = [base64(1000), base64(1000)]
  const thread = threadOf(stack)
  await thread.run({ prompt: [part(kept), part(dropped)] })
  const [{ id, content }] = await thread.stored(REFS)
  const edit = (...parts) => ({ messages: [{ id, role: 'user', content: parts }] })

  model.script = steps({ status: 401 })
  const failed = base64(1000)
  await thread.run(edit(content[0], part(failed)))
  expect((await thread.contents())[0]).toEqual([part(kept), part(dropped)])

  model.script = steps()
  await thread.run(edit(text('Just this'), content[0]))
  expect(model.requests.at(-1).raw).toContain(kept)
  expect([kept, dropped, failed].map(copiesOf)).toEqual([1, 0, 0])
  expect((await fetchRef(content[1])).status).toBe(404)
  expect(await thread.refusal(edit(content[1]))).toMatchObject({ code: 'invalid_body' })
})

test.each([
  ['image/png', 'image/png'],
  ['audio/mpeg', 'audio/mpeg'],
  ['text/html', 'application/octet-stream'],
  ['image/svg+xml', 'application/octet-stream'],
  ['video/x+xml', 'application/octet-stream'],
  ['image/png, text/html', 'application/octet-stream'],
  ['image/png\r\nSet-Cookie: a=b', 'application/octet-stream'],
])('%j is served as %s, and never as a page', async (mimeType, served) => {
  const thread = threadOf(stack)
  await thread.run({ prompt: [part(btoa('<script>alert(1)</script>'), mimeType, 'document')] })
  const { headers } = await fetchRef((await thread.stored(REFS))[0].content[0])
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-type': served,
    'content-disposition': 'attachment',
    'content-security-policy': expect.stringContaining('sandbox'),
    'x-content-type-options': 'nosniff',
  })
})

test('media is for its owner, in its thread', async () => {
  const [thread, other] = [threadOf(stack), threadOf(stack)]
  await Promise.all([thread.run({ prompt: [part(base64(9))] }), other.run()])
  const [ref] = (await thread.stored(REFS))[0].content
  const stranger = createClient(stack.url, { 'x-client-key': 's'.repeat(22) })
  expect((await readProblem(await fetchRef(ref, stranger))).status).toBe(404)
  expect((await stack.request(ref.source.value.replace(thread.id, other.id))).status).toBe(404)
  expect((await thread.problem('?media=ref')).code).toBe('invalid_query')
})
