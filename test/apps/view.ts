// An MCP App of our own, whose view does whatever a test tells it to.
export const VIEW_TYPE = 'text/html;profile=mcp-app'

/** Speaks the protocol by hand. `ask()` sends a request, and `heard` has the host's notifications. */
export const VIEW = `<!doctype html><html lang="en"><title>Test</title>
<button onclick="act()">Act</button> <a href="https://docs.test/a">Docs</a> <output></output>
<script>
  const waiting = new Map()
  const tell = (method, params, id) => parent.postMessage({ jsonrpc: '2.0', ...(id && { id }), method, params }, '*')
  let ids = 0
  window.tell = tell
  window.heard = {}
  window.all = []
  window.ask = (method, params) =>
    new Promise((resolve) => (waiting.set(++ids, resolve), tell(method, params, ids)))
  addEventListener('message', ({ data }) => {
    all.push(data)
    if (!data.method) return waiting.get(data.id)?.(data.result ?? { refused: data.error.message })
    heard[data.method.split('/').pop()] = data.params
    if (heard['tool-result']) document.querySelector('output').textContent = 'Got it'
  })
  const appInfo = { name: 'test', version: '1' }
  ask('ui/initialize', { appInfo, appCapabilities: {}, protocolVersion: '2026-01-26' }).then((host) => {
    window.host = host
    tell('ui/notifications/initialized')
  })
</script>`

const ui = (fields: object) => ({ _meta: { ui: fields } })
const write = { annotations: {} }

export const tools = {
  chart: {
    ...ui({ resourceUri: 'ui://chart' }),
    run: () => ({
      content: [{ type: 'text', text: 'A chart' }],
      structuredContent: { bars: [3, 4111] },
    }),
  },
  ...Object.fromEntries(
    ['missing', 'huge', 'silent', 'plain'].map((name) => [
      name,
      ui({ resourceUri: `ui://${name}` }),
    ]),
  ),
  refresh: { ...ui({ visibility: ['app'] }), run: () => 'Fresh 4111' },
  resolve: { ...write, ...ui({ visibility: ['app'] }), run: () => 'Resolved' },
  model_only: ui({ visibility: ['model'] }),
  denied: ui({ resourceUri: 'ui://denied' }),
}

export const resources = {
  'ui://chart': { mimeType: VIEW_TYPE, text: VIEW },
  'ui://denied': { mimeType: VIEW_TYPE, text: VIEW },
  'ui://huge': { mimeType: VIEW_TYPE, text: VIEW + ' '.repeat(4 * 1024 * 1024) },
  'ui://silent': { mimeType: VIEW_TYPE, text: '<p>Hello' },
  'ui://plain': 'Not a view',
  'data://rows': { mimeType: 'text/csv', text: 'a,b' },
}

/** Even `approval: "never"` lets no view write unasked. */
export const settings = { apps: true, approval: 'never', tools: { deny: ['denied'] } }
