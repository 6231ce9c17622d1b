import { Client, Protocol, SdkError } from '@modelcontextprotocol/client'
import type { DiscoverResult, Request, RequestOptions } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { unlessAborted } from '../../util/async.ts'
import { McpError } from './errors.ts'
import type { SessionHeaders } from './http.ts'
import { CLIENT_INFO } from './identity.ts'
import { HttpTransport, type TransportOptions } from './transport.ts'

// The only file that makes SDK clients. Each lives for one request: a client cannot be shared
// between a Worker's requests, and what a handshake found out is plain data that can.

const MODERN_VERSION = '2026-07-28'

const INSTRUCTIONS_TTL_MS = 10 * 60 * 1000

const APPS_EXTENSION = {
  'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] },
}

export const anyResult = z.looseObject({})

/** What a handshake found out about a server. Later runs use it to skip the handshake. */
export interface ServerProtocol {
  version: string
  hasTools: boolean
  hasSessions: boolean
  /** Present for a modern server, and only then. */
  discover?: DiscoverResult
  /** Kept only if the server's `instructions` setting is on. */
  instructions?: string
  /** When to repeat the handshake, for a newer revision or newer instructions. */
  recheckAt?: number
  /** How many times in a row it has failed to say so one way or the other. */
  failedChecks?: number
}

/** An open line to a server. It has an `id` only if the server keeps sessions. */
export interface Session extends SessionHeaders {
  protocol: ServerProtocol
}

/** A transport's options, and where to leave the work of closing it. */
export interface ClientOptions extends TransportOptions {
  waitUntil(work: Promise<unknown>): void
}

/** Asks a server for the modern revision, and rejects unless it has it. */
export function discoverServer(options: ClientOptions, signal: AbortSignal) {
  return handshake(modernClient(options), options, signal)
}

/** The legacy handshake. It declares no elicitation, which would hold a call open across a pause. */
export function initialize(options: ClientOptions, signal: AbortSignal) {
  return handshake(legacyClient(options), options, signal)
}

/** Sends one request in a session that is open already. */
export function sendRequest<T>(
  options: ClientOptions & { session: Session },
  request: Request,
  schema: z.ZodType<T>,
  requestOptions: RequestOptions,
): Promise<T> {
  const { discover } = options.session.protocol
  const client = discover ? modernClient(options) : legacyClient(options)
  // Leaves the result to `schema`. The SDK would refuse all of it for one odd tool or block.
  client.acceptResultType(request.method, 'complete')
  return withTransport(options, async (transport) => {
    if (discover) await client.connect(transport, { prior: { kind: 'modern', discover } })
    // The base class attaches a transport without a handshake, which this session has had.
    else await Protocol.prototype.connect.call(client, transport)
    return client.request(request, schema, requestOptions)
  })
}

/** Some servers give a tool its view only for a client that says it can show one. */
function extensionsOf({ target }: ClientOptions) {
  return target.apps ? { extensions: APPS_EXTENSION } : {}
}

function legacyClient(options: ClientOptions): Client {
  return new Client(CLIENT_INFO, { capabilities: extensionsOf(options) })
}

function modernClient(options: ClientOptions): Client {
  return new Client(CLIENT_INFO, {
    capabilities: { elicitation: { form: {}, url: {} }, ...extensionsOf(options) },
    versionNegotiation: { mode: { pin: MODERN_VERSION } },
  })
}

function handshake(
  client: Client,
  options: ClientOptions,
  signal: AbortSignal,
): Promise<ServerProtocol> {
  signal.throwIfAborted()
  return withTransport(options, async (transport) => {
    await unlessAborted(client.connect(transport), signal).catch((error: unknown) => {
      throw error instanceof SdkError && error.cause instanceof McpError ? error.cause : error
    })
    const found = client.getDiscoverResult()
    return {
      version: client.getNegotiatedProtocolVersion()!,
      hasTools: Boolean(client.getServerCapabilities()?.tools),
      hasSessions: Boolean(options.session.id),
      ...(options.target.instructions && {
        instructions: client.getInstructions(),
        recheckAt: Date.now() + INSTRUCTIONS_TTL_MS,
      }),
      discover: found && {
        supportedVersions: found.supportedVersions,
        capabilities: found.capabilities,
      },
    }
  })
}

async function withTransport<T>(
  options: ClientOptions,
  use: (transport: HttpTransport) => Promise<T>,
): Promise<T> {
  const transport = new HttpTransport(options)
  try {
    return await use(transport)
  } finally {
    options.waitUntil(transport.close())
  }
}
