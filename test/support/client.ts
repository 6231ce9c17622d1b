import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { readEvents } from './event-stream.ts'

type HeaderValues = Record<string, string | undefined>

export const ROUTES = ['agent', 'threads'] as const

/** Any other key goes into the `RunAgentInput`: `messages`, `context`, `tools`, `resume`, `runId`. */
export interface RunOptions extends Record<string, unknown> {
  route?: (typeof ROUTES)[number]
  /** A new thread by default. */
  threadId?: string
  /** Short for `messages` that hold one user message. */
  prompt?: string
  /** Short for `context`: values by name, without `mcp__`. */
  metadata?: Record<string, unknown>
  /** `undefined` leaves out a default header. */
  headers?: HeaderValues
  /** Such as `?media=refs`. */
  query?: string
  /** Sent in place of the input. */
  body?: RequestInit['body']
}

export interface Problem {
  status: number
  code: string
  title: string
  detail: string
  errors?: { code: string; name?: string; message: string }[]
}

export function userMessage(content: unknown) {
  return { id: randomUUID(), role: 'user', content }
}

export function toContext(metadata: Record<string, unknown>) {
  return Object.entries(metadata).map(([name, value]) => ({
    description: `mcp__${name}`,
    value: JSON.stringify(value),
  }))
}

/** Talks to a Worker as one browser would. Its `X-Client-Key` is the same for every client. */
export function createClient(url: string, defaultHeaders: HeaderValues = {}) {
  function request(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: HeaderValues; duplex?: 'half' } = {},
  ) {
    const headers = new Headers()
    const given = { 'x-client-key': 'k'.repeat(22), ...defaultHeaders, ...init.headers }
    for (const [name, value] of Object.entries(given)) {
      if (value === undefined) headers.delete(name)
      else headers.set(name, value)
    }
    return fetch(url + path, { ...init, headers })
  }

  function post(options: RunOptions = {}) {
    const {
      route,
      prompt = 'Hello',
      metadata = {},
      headers,
      query = '',
      body,
      ...overrides
    } = options
    const input = {
      threadId: randomUUID(),
      runId: randomUUID(),
      messages: [userMessage(prompt)],
      context: toContext(metadata),
      ...overrides,
    }
    const path = route === 'threads' ? `${threadPath(input.threadId)}/runs` : '/agent'
    return request(path + query, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: body ?? JSON.stringify(input),
      duplex: 'half',
    })
  }

  const open = async (options?: RunOptions) => readEvents(await post(options))

  return {
    /** Any request, by path. */
    request,
    /** Posts a run, and returns the bare response. */
    post,
    /** Posts a run, and returns its stream to be read step by step. */
    open,
    /** Posts a run, reads it to its end, and has the referee check it. */
    run: async (options?: RunOptions) => (await open(options)).finish(),
    /** Posts a run that must be refused, and returns the problem. */
    refusal: async (options?: RunOptions) => readProblem(await post(options)),
    /** Opens a thread's events. */
    async follow(threadId: string, lastEventId?: string) {
      const headers = { 'last-event-id': lastEventId }
      return readEvents(await request(`${threadPath(threadId)}/events`, { headers }))
    },
  }
}

export async function readProblem(response: Response): Promise<Problem> {
  const body = await response.text()
  assert.match(response.headers.get('content-type') ?? '', /^application\/problem\+json/, body)
  const problem: Problem = JSON.parse(body)
  assert.equal(problem.status, response.status)
  return problem
}

function threadPath(id: string) {
  return `/threads/${encodeURIComponent(id)}`
}
