// What must hold after every sequence:
// 1. Every write that the MCP server got is in the stored thread exactly once, and in the model's next request.
// 2. No write ran without its own approval.
// 3. Both tabs show the stored thread, and nothing of another owner.
// 4. No typed text was lost.
import { bearer } from '../http/tokens.ts'
import { WORD } from './world.ts'

/** The results that tell the user and the model that a call did not run. */
const NOT_RUN = ['not_run', 'declined']

/** Every typed word in a value. */
export const wordsIn = (value) =>
  Array.from(JSON.stringify(value).replace(/\\+n/g, ' ').matchAll(WORD), ([word]) => word)

const foreignWords = (value, owner) => wordsIn(value).filter((word) => !word.includes(owner.name))

export function checkShown({ client }, owner) {
  return foreignWords(client.getSnapshot(), owner).map((word) => `3: ${owner.name} sees ${word}`)
}

/** Resolves to the violations in one owner's chats. Both tabs must be signed in as that owner. */
export async function checkOwner({ stack, browser, tabs, owner, record, seen, probe }) {
  const headers = bearer(owner.token)
  const get = async (path) => (await fetch(stack.url + path, { headers })).json()

  async function readThreads() {
    const { threads } = await get('/threads')
    const ids = [...threads.map(({ id }) => id), ...tabs.map(threadIdOf)]
    const read = async (id) => [id, (await get(`/threads/${id}`)).messages ?? []]
    return new Map(await Promise.all([...new Set(ids)].map(read)))
  }

  // A run that nobody watches may still be going, so the thread is read until it stands still.
  let threads, stale
  for (const deadline = Date.now() + 5000; ;) {
    await browser.settle()
    threads = await readThreads()
    stale = tabs.flatMap((tab) => checkTab(tab, threads.get(threadIdOf(tab)) ?? []))
    if (stale.length === 0 || Date.now() > deadline) break
  }
  const stored = [...threads.values()].flat()
  const drafts = tabs.map(({ client }) => client.getSnapshot().draft.text)
  const violations = [
    ...stale,
    ...tabs.flatMap((tab) => checkShown(tab, owner)),
    ...foreignWords(stored, owner).map((word) => `3: ${word} is stored under ${owner.name}`),
    ...checkTyped(owner, stored, drafts),
  ]
  for (const { metadata } of stored) seen.add(metadata?.error)

  const writes = record.writes.filter(({ word }) => word.includes(owner.name))
  for (const write of writes) violations.push(...checkWrite(write, writes, owner, stored))
  for (const [threadId, messages] of threads) {
    const refs = writes
      .map(({ ref }) => ref)
      .filter((ref) => JSON.stringify(messages).includes(ref))
    if (refs.length === 0) continue
    const word = probe()
    const message = { id: word, role: 'user', content: word }
    await fetch(`${stack.url}/threads/${threadId}/stop`, { method: 'POST', headers })
    const response = await fetch(`${stack.url}/threads/${threadId}/runs`, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify({ threadId, runId: word, messages: [message] }),
    })
    await response.text()
    for (const ref of refs)
      if (!record.lastRequest[word]?.includes(ref)) violations.push(`1: the model lacks ${ref}`)
  }
  return violations
}

const threadIdOf = ({ client }) => client.getSnapshot().threadId

function checkTab({ client }, stored) {
  const essence = ({ id, role, content, toolCalls, toolCallId }) =>
    JSON.stringify([id, role, content, toolCalls?.map((call) => call.function), toolCallId])
  const { messages, error } = client.getSnapshot()
  const [shown, expected] = [messages.map(essence), stored.map(essence)]
  if (shown.join() === expected.join()) return []
  // After a restart a tab keeps the end of an answer that the thread lost, until a new one comes.
  const last = messages.at(-1)
  const rest = stored.at(-1)?.id === last?.id ? stored.slice(0, -1) : stored
  const isLonger = error && last?.role === 'assistant' && !last.toolCalls
  if (isLonger && shown.slice(0, -1).join() === rest.map(essence).join()) {
    if (last.content.startsWith(stored[rest.length]?.content ?? '')) return []
  }
  return [`3: a tab shows\n${shown.join('\n')}\nand the thread holds\n${expected.join('\n')}`]
}

function checkWrite({ tool, ref, site }, writes, owner, stored) {
  const calls = stored
    .flatMap((message) => message.toolCalls ?? [])
    .filter((call) => call.function.arguments.includes(ref))
  const results = stored.filter(({ toolCallId }) => toolCallId && toolCallId === calls[0]?.id)
  const runs = writes.filter((write) => write.ref === ref).length
  return [
    calls.length !== 1 && `1: ${ref} is stored ${calls.length} times`,
    calls.length > 0 && results.length !== 1 && `1: ${ref} has ${results.length} results`,
    NOT_RUN.includes(results[0]?.metadata?.error) && `1: ${ref} ran, and is stored as not run`,
    runs > 1 && `2: ${ref} ran ${runs} times`,
    tool === 'pay' && !owner.approved.has(ref) && `2: ${ref} ran unapproved`,
    site !== owner.site && `3: ${ref} ran in ${site}`,
  ].filter(Boolean)
}

function checkTyped({ typed, edits, discarded }, stored, drafts) {
  const inThread = new Set(wordsIn(stored.filter(({ role }) => role === 'user')))
  // Latest first, since the text of an edit may itself have been edited away.
  for (const { by, replaced } of edits.toReversed())
    if (by.some((word) => inThread.has(word))) for (const word of replaced) inThread.add(word)
  const inDrafts = wordsIn(drafts)
  return typed
    .filter((word) => !inThread.has(word) && !inDrafts.includes(word) && !discarded.has(word))
    .map((word) => `4: ${word} was lost`)
}
