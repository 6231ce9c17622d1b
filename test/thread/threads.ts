import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'
import { withoutTimes } from '../support/event-stream.ts'
import { readProblem } from '../support/index.ts'

/** One thread, as its owner's client sees it. */
export function threadOf(client, id: string = randomUUID()) {
  const path = `/threads/${encodeURIComponent(id)}`
  const here = (options) => ({ route: 'threads', threadId: id, ...options })
  const request = (suffix = '', method = 'GET') => client.request(path + suffix, { method })
  async function stored(query = '') {
    const body = await (await request(query)).json()
    expect(body.id).toBe(id)
    return body.messages
  }
  const messages = async () => withoutTimes(await stored())
  return {
    id,
    request,
    /** The messages as the thread gives them. */
    stored,
    /** The same without their times, to compare with what was sent and streamed. */
    messages,
    /** Sends JSON to one of the thread's routes. */
    send: (method, suffix, body) =>
      client.request(path + suffix, {
        method,
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      }),
    post: (options?) => client.post(here(options)),
    open: (options?) => client.open(here(options)),
    run: (options?) => client.run(here(options)),
    refusal: (options?) => client.refusal(here(options)),
    follow: (lastEventId?: string) => client.follow(id, lastEventId),
    /** What a reloaded page gets. */
    reload: async () => (await client.follow(id)).finish(),
    contents: async () => (await messages()).map(({ content }) => content),
    stop: async () => (await request('/stop', 'POST')).status,
    delete: async () => (await request('', 'DELETE')).status,
    problem: async (suffix?, method?) => readProblem(await request(suffix, method)),
  }
}

export async function listThreads(client, query = {}) {
  return (await client.request(`/threads?${new URLSearchParams(query)}`)).json()
}

export async function listedIds(client, query = {}) {
  return (await listThreads(client, query)).threads.map(({ id }) => id)
}

/** A tool that works until it is cancelled. */
export const endlessTool = {
  run: (_, { signal }) =>
    new Promise<string>((resolve) => signal.addEventListener('abort', () => resolve('late'))),
}

export const pageTool = { name: 'confirm', description: 'Asks the page' }

export function approve({ id }) {
  return [{ interruptId: id, status: 'resolved', payload: { approved: true } }]
}
