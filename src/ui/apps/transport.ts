import type { Transport } from '@modelcontextprotocol/client'
import { floodCounter } from './flood.ts'

/** The sandbox page says so when the view has gone to another address, or has tried to. */
const LEFT = 'ui/notifications/sandbox-left'

/**
 * JSON-RPC with one frame. The package's own transport writes every message to the console, and
 * parses each before anything could count them.
 * @param onFault Called if the view floods the page or leaves.
 */
export function frameTransport(frame: HTMLIFrameElement, onFault: () => void): Transport {
  // A view that animates its height sends a message for each frame that the screen draws.
  const isFlood = floodCounter(1000, 2000)
  function onMessage({ source, data }: MessageEvent) {
    if (!source || source !== frame.contentWindow) return
    if (isFlood() || data?.method === LEFT) onFault()
    else if (data?.jsonrpc === '2.0') transport.onmessage?.(data)
  }
  const transport: Transport = {
    start: async () => addEventListener('message', onMessage),
    // The frame has no origin that could be named.
    send: async (message) => frame.contentWindow?.postMessage(message, '*'),
    async close() {
      removeEventListener('message', onMessage)
      transport.onclose?.()
    },
  }
  return transport
}
