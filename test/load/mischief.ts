import * as fc from 'fast-check'
import { MCP_KINDS, ROUTES } from '../support/index.ts'

export const BODY_BYTES = 100_000

const sse = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' })
const json = (response, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' })

/** What a server does in place of an answer. Some quote the request, and so its metadata. */
export const SERVER_FAULTS = {
  cut: (response) => response.destroy(),
  cutMidway: (response) => sse(response).write('data: {"jsonrpc":', () => response.destroy()),
  stall: () => {},
  stallMidway: (response) => sse(response).write('data: {"jsonrpc":'),
  noResult: (response) => sse(response).end(),
  garbage: (response, raw) => json(response).end(`<html>${raw}`),
  garbageEvent: (response, raw) => sse(response).end(`data: \0${raw}\n\n`),
  echo: (response, raw) => json(response).end(raw),
  failure: (response, raw) => json(response, 500).end(raw),
  notFound: (response, raw) => json(response, 404).end(raw),
  tooLarge: (response) => sse(response).write(`data: "${'x'.repeat(BODY_BYTES)}`),
  tooDeep: (response) => json(response).write('['.repeat(1000)),
}

/** What the model sends in place of the rest of an answer. */
export const MODEL_FAULTS = {
  cut: { fault: 'cut' },
  end: { fault: 'end' },
  stall: { fault: 'stall' },
  length: { finish: 'length' },
  garbage: { raw: 'data: {"choices":[\0\n\n' },
  wrongShape: { chunk: { choices: [{ delta: { tool_calls: [null, 7], content: {} } }] } },
  error: { chunk: { error: { message: 'Overloaded' } } },
  tooLarge: { raw: `data: ${'x'.repeat(BODY_BYTES)}!` },
  brokenCall: { call: 'modern__echo', args: '{"run":' },
  unknownCall: { call: 'nothing' },
}

const rarely = (choices, oneIn) =>
  fc.constantFrom(...choices, ...Array(choices.length * (oneIn - 1)).fill(undefined))

const call = fc.record({
  server: fc.constantFrom(...MCP_KINDS),
  fault: rarely([...Object.keys(SERVER_FAULTS), 'throws', 'hangs'], 4),
})

export const plan = fc.noBias(
  fc.record({
    route: fc.constantFrom(...ROUTES),
    calls: fc.array(call, { minLength: 1, maxLength: 2 }),
    modelFault: rarely(Object.keys(MODEL_FAULTS), 4),
    modelFaultAt: fc.record({ step: fc.nat(1), piece: fc.nat(3) }),
    /** After this many events the client hangs up, or stops its thread. */
    leaves: rarely([1, 4, 8, 12], 10),
    stops: fc.boolean(),
  }),
)

/** For handshakes and tool lists, which belong to no one run. */
export const setupFault = fc.noBias(rarely(Object.keys(SERVER_FAULTS), 20))
