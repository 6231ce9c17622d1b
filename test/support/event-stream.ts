import assert from 'node:assert/strict'
import { createParser } from 'eventsource-parser'
import type { LastEvent, Message, RunEvent } from '../../src/protocol/events.ts'
import { applyEvent } from '../../src/protocol/transcript.ts'
import { checkRun } from './referee.ts'

export type EventStream = Awaited<ReturnType<typeof readEvents>>
export type Run = Awaited<ReturnType<typeof summarize>>

/** Reads an SSE reply, no further than it is asked to. */
export async function readEvents(response: Response) {
  if (response.status !== 200) assert.fail(`HTTP ${response.status}: ${await response.text()}`)
  assert.match(response.headers.get('content-type') ?? '', /^text\/event-stream/)
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
  const events: RunEvent[] = []
  /** The SSE id of each event. */
  const ids: (string | undefined)[] = []
  const comments: string[] = []
  const parser = createParser({
    onEvent({ id, data }) {
      events.push(JSON.parse(data))
      ids.push(id)
    },
    onComment: (comment) => comments.push(comment),
  })

  async function readMore() {
    const { done, value } = await reader.read()
    if (!done) parser.feed(value)
    return !done
  }

  /** Reads to the end unchecked, for the tail of a run that `Last-Event-ID` asked for. */
  async function drain() {
    while (await readMore());
    return events
  }

  return {
    headers: response.headers,
    events,
    ids,
    comments,
    drain,
    /** Reads until there is an event of this type, or one that passes this test, and returns it. */
    async until(wanted: RunEvent['type'] | ((event: RunEvent, index: number) => unknown)) {
      const matches = typeof wanted === 'string' ? (e: RunEvent) => e.type === wanted : wanted
      do {
        const found = events.find(matches)
        if (found) return found
      } while (await readMore())
      return assert.fail(`The stream ended first, with ${JSON.stringify(events.at(-1))}`)
    },
    /** Reads to the end, and has the referee check the run. */
    finish: async () => ({ ...(await summarize(await drain())), ids, comments }),
    hangUp: () => reader.cancel(),
  }
}

/** Stored messages as their events built them: without the times and marks that a thread adds. */
export function withoutTimes(messages: Message[]): Message[] {
  return messages.map((message) => {
    const bare = withoutMetadata(message, 'createdAt', 'runId', 'stopped')
    if (bare.role !== 'assistant' || !bare.toolCalls) return bare
    return { ...bare, toolCalls: bare.toolCalls.map((call) => withoutMetadata(call, 'approval')) }
  })
}

function withoutMetadata<T extends { metadata?: object }>(
  { metadata, ...rest }: T,
  ...keys: string[]
) {
  const others = Object.entries(metadata ?? {}).filter(([name]) => !keys.includes(name))
  return { ...rest, ...(others.length > 0 && { metadata: Object.fromEntries(others) }) } as T
}

/** Has the referee check a whole run, and picks out what tests look at. */
export async function summarize(events: RunEvent[]) {
  await checkRun(events)
  const ofType = <Type extends RunEvent['type']>(type: Type) =>
    events.filter((event): event is RunEvent & { type: Type } => event.type === type)
  const last = events.at(-1) as LastEvent
  const outcome = last.type === 'RUN_FINISHED' ? last.outcome : undefined
  let messages: Message[] = []
  for (const event of events) {
    if (event.type === 'MESSAGES_SNAPSHOT') messages = withoutTimes(event.messages)
    else applyEvent(messages, event)
  }
  return {
    events,
    ofType,
    last,
    /** `success`, `interrupt`, `cancelled`, or the code of the `RUN_ERROR`. */
    ending: last.type === 'RUN_ERROR' ? last.code : last.outcome.type,
    text: ofType('TEXT_MESSAGE_CONTENT').reduce((text, { delta }) => text + delta, ''),
    results: ofType('TOOL_CALL_RESULT'),
    interrupts: outcome?.type === 'interrupt' ? outcome.interrupts : [],
    /** The messages that the events build. The request's own are not among them. */
    messages,
    /** The values of the `CUSTOM` events of this name. */
    notices: (name: string) => ofType('CUSTOM').flatMap((e) => (e.name === name ? [e.value] : [])),
  }
}
