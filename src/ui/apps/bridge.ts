// The conversation with one running view. This file brings in the MCP packages, so it is loaded
// only once a view is near the screen.
import './without-eval.ts'
import type { BaseContext } from '@modelcontextprotocol/client'
import { AppBridge, type McpUiHostContext } from '@modelcontextprotocol/ext-apps/app-bridge'
import { ignore } from '../../client/errors.ts'
import type { ChatClient } from '../../client/types.ts'
import { READ_RESOURCE, type AppResult, type AppView } from '../../protocol/apps.ts'
import { floodCounter } from './flood.ts'
import { toCallResult, toReadResult } from './results.ts'
import { frameTransport } from './transport.ts'

const HOST_INFO = { name: 'backchannel', version: '0.1.0' }
/** A view that has not finished its handshake by then never will. */
const SILENCE_MS = 10_000
const TEARDOWN_MS = 500
/** A view's SDK gives up after a silent minute, and the user may take longer to approve. */
const PROGRESS_MS = 20_000
const MAX_MESSAGE_CHARS = 10_000

/** What a view gets from the widget, and may ask of it. */
export interface ViewHost {
  view: AppView
  args: Record<string, unknown> | undefined
  result: AppResult
  /** Whether it can make calls. */
  canCall: boolean
  context(): McpUiHostContext
  loadMedia: ChatClient['loadMedia']
  call(tool: string, args: Record<string, unknown>, signal: AbortSignal): Promise<AppResult>
  onReady(): void
  onResize(height: number): void
  /** Returns whether the link is offered to the user. */
  onLink(url: string): boolean
  onMessage(text: string): void
  /** Resolves once `context()` has the outcome. */
  onDisplayMode(isFullScreen: boolean): Promise<void>
  /** The view is silent, floods the page or has left. It is closed already. */
  onFault(): void
}

/** A view that runs. */
export interface RunningView {
  /** Tells it of a change in `context()`. */
  update(): void
  /** Gives it a moment to tidy up. Never rejects. */
  close(): Promise<void>
}

/** Loads a view into a sandboxed frame, and answers it. */
export function runView(frame: HTMLIFrameElement, host: ViewHost): RunningView {
  const bridge = new AppBridge(
    null,
    HOST_INFO,
    {
      openLinks: {},
      message: { text: {} },
      ...(host.canCall && { serverTools: {}, serverResources: {} }),
    },
    { hostContext: host.context() },
  )
  const silence = setTimeout(fail, SILENCE_MS)
  const isFlood = floodCounter(100, 10_000)
  // A view that asks again whenever the user says no would keep the chat from going on.
  const isNagging = floodCounter(3, 60_000)
  let state: 'starting' | 'ready' | 'closed' = 'starting'

  function end() {
    state = 'closed'
    clearTimeout(silence)
    bridge.close().catch(ignore)
  }

  function fail() {
    if (state === 'closed') return
    end()
    host.onFault()
  }

  function countRequest() {
    if (isFlood()) fail()
    if (state === 'closed') throw new Error('The view is closed.')
  }

  async function call(tool: string, args: Record<string, unknown>, { mcpReq }: BaseContext) {
    countRequest()
    const progressToken = mcpReq._meta?.progressToken
    let progress = 0
    const keepWaiting = () => {
      if (progressToken === undefined) return
      const params = { progressToken, progress: ++progress }
      bridge.notification({ method: 'notifications/progress', params }).catch(ignore)
    }
    const timer = setInterval(keepWaiting, PROGRESS_MS)
    const result = await host.call(tool, args, mcpReq.signal).finally(() => clearInterval(timer))
    const error = result.metadata?.error
    if ((error === 'declined' || error === 'not_run') && isNagging()) fail()
    return result
  }

  async function start() {
    if (state !== 'starting') return
    state = 'ready'
    clearTimeout(silence)
    host.onReady()
    bridge.setHostContext(host.context())
    await bridge.sendToolInput({ arguments: host.args })
    await bridge.sendToolResult(await toCallResult(host.result, host.loadMedia))
  }

  bridge.addEventListener('sandboxready', () => {
    bridge.sendSandboxResourceReady({ html: host.view.html }).catch(fail)
  })
  bridge.addEventListener('initialized', () => void start().catch(fail))
  bridge.addEventListener(
    'sizechange',
    ({ height }) => height !== undefined && host.onResize(height),
  )
  // Only the name and the arguments go on. A view has no say in `_meta`.
  bridge.oncalltool = async ({ name, arguments: args = {} }, context) =>
    toCallResult(await call(name, args, context), host.loadMedia)
  bridge.onreadresource = async ({ uri }, context) =>
    toReadResult(uri, await call(READ_RESOURCE, { uri }, context), host.loadMedia)
  bridge.onopenlink = async ({ url }) => {
    countRequest()
    return { isError: !host.onLink(url) }
  }
  bridge.onmessage = async ({ content }) => {
    countRequest()
    const text = content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
    if (!text.trim() || text.length > MAX_MESSAGE_CHARS) return { isError: true }
    host.onMessage(text)
    return {}
  }
  bridge.onrequestdisplaymode = async ({ mode }) => {
    countRequest()
    if (mode !== 'pip') await host.onDisplayMode(mode === 'fullscreen')
    return { mode: host.context().displayMode ?? 'inline' }
  }
  bridge.connect(frameTransport(frame, fail)).catch(fail)
  frame.src = host.view.sandboxUrl

  return {
    update: () => state === 'ready' && bridge.setHostContext(host.context()),
    async close() {
      if (state === 'ready')
        await bridge.teardownResource({}, { timeout: TEARDOWN_MS }).catch(ignore)
      end()
    },
  }
}
