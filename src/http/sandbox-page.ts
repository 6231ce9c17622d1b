/** Following a link would leave an error page, so the widget is asked to offer it. */
const LINKS = `addEventListener('click', (event) => {
  const href = event.composedPath().find((node) => node.matches?.('a[href]'))?.getAttribute('href')
  if (href == null || event.defaultPrevented) return
  event.preventDefault()
  if (href.startsWith('#')) location.hash = href
  else parent.postMessage({ jsonrpc: '2.0', id: 'link', method: 'ui/open-link', params: { url: href } }, '*')
})`

/**
 * In other hosts a view shares its parent's origin, and Vue, for one, reads its own `__v_` marks
 * off whatever the view's state holds. Here that would throw, so the view gets a stand-in parent.
 */
const PARENT = `const real = parent
const standIn = (window.parent = new Proxy({}, {
  get: (_, key) => key === 'postMessage' ? real.postMessage.bind(real) : /^__/.test(String(key)) ? undefined : real[key],
}))
const { get } = Object.getOwnPropertyDescriptor(MessageEvent.prototype, 'source')
Object.defineProperty(MessageEvent.prototype, 'source', {
  get() { return get.call(this) === real ? standIn : get.call(this) },
})`

/** Runs in the view, before its own scripts. It is for compatibility: nothing relies on it for safety. */
const PRELUDE = `{${PARENT};${LINKS}}`

/** The "sandbox proxy" of the MCP Apps specification: it takes the HTML, and then relays messages. */
export const SANDBOX_PAGE = `<!doctype html>
<html lang="en">
<title>App</title>
<style>
  html { color-scheme: light dark }
  iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0 }
</style>
<body>
<script>
  const OWN = 'ui/notifications/sandbox-'
  const tell = (name) => parent.postMessage({ jsonrpc: '2.0', method: OWN + name, params: {} }, '*')
  let view
  addEventListener('message', ({ source, data }) => {
    const isOwn = String(data?.method).startsWith(OWN)
    if (view && !isOwn && source === view.contentWindow) parent.postMessage(data, '*')
    if (source !== parent) return
    if (!isOwn) return view?.contentWindow.postMessage(data, '*')
    if (view || data.method !== OWN + 'resource-ready') return
    view = document.createElement('iframe')
    view.title = document.title
    view.sandbox = 'allow-scripts allow-forms'
    view.srcdoc = '<script>' + ${JSON.stringify(PRELUDE)} + '<' + '/script>' + data.params.html
    // Whatever loads after the view is not the view, and gets none of its messages.
    view.onload = () => (view.onload = () => (view.remove(), tell('left')))
    document.body.append(view)
  })
  tell('proxy-ready')
</script>`
