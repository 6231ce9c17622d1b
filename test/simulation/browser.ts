// A browser without pages, in which a tab loads in a millisecond. Each load runs the real client's
// bundle afresh, with its own globals: storage, events, timers and a network that can be made to fail.
import { setTimeout as sleep } from 'node:timers/promises'
import { build } from 'esbuild'
import { ROOT } from '../../scripts/bundle-worker.ts'

const GLOBALS = 'window document addEventListener removeEventListener fetch setTimeout'.split(' ')

/** Compiles `backchannel/client` to a function of a page's globals. */
export async function compileClient(plugins = []) {
  const { outputFiles } = await build({
    entryPoints: ['src/client/index.ts'],
    absWorkingDir: ROOT,
    bundle: true,
    write: false,
    globalName: 'library',
    define: { 'process.env.NODE_ENV': '"production"' },
    plugins,
  })
  const run = new Function(...GLOBALS, `${outputFiles[0].text}; return library`)
  return (globals) => run(...GLOBALS.map((name) => globals[name]))
}

/** A `Storage` over a plain object. `onChange` gets what a `storage` event would carry. */
function createStorage(items, onChange = () => {}) {
  function change(key, newValue) {
    if ((items[key] ?? null) === newValue) return
    if (newValue === null) delete items[key]
    else items[key] = newValue
    onChange({ key, newValue })
  }
  const methods = {
    getItem: (key) => items[key] ?? null,
    setItem: (key, value) => change(key, String(value)),
    removeItem: (key) => change(key, null),
  }
  return new Proxy(items, { get: (_, name) => methods[name] })
}

/**
 * @param loadClient From `compileClient()`.
 * @param scaleDelay Shortens the client's timers.
 */
export function createBrowser(loadClient, scaleDelay = (ms) => (ms <= 2000 ? ms / 20 : ms)) {
  const localItems = {}
  const tabs = new Set()
  /** Requests that wait for headers, and storage events on their way. */
  let pending = 0

  async function track(work) {
    pending++
    return work.finally(() => pending--)
  }

  /** `setUp` gets each client that the tab makes, as a page's own code would. */
  function openTab(setUp) {
    let page
    const tab = {
      client: undefined,
      sessionItems: {},
      requests: [],
      /** Gets each request. Returns `request` or `reply` to lose that, `hang`, bytes to cut after, or a reply. */
      fault: (_request) => undefined,
      dispatch: (type, fields) => page.events.dispatchEvent(Object.assign(new Event(type), fields)),
      /** Another client in the same page, as a second element would have. */
      createClient: () => page.library.createChatClient(),
      load() {
        page = createPage(tab)
        page.library = loadClient(page.globals)
        tab.client = tab.createClient()
        tabs.add(tab)
        setUp(tab.client)
      },
      /** Puts the page in the back-forward cache, where it hears no events. */
      freeze() {
        tab.dispatch('pagehide')
        tabs.delete(tab)
      },
      thaw() {
        tabs.add(tab)
        tab.dispatch('pageshow')
      },
      close() {
        tab.freeze()
        page.unloaded.abort()
      },
      reload() {
        tab.close()
        tab.load()
      },
    }
    tab.load()
    return tab
  }

  function createPage(tab) {
    const events = new EventTarget()
    const unloaded = new AbortController()
    const { signal } = unloaded
    function tellOthers(change) {
      for (const other of tabs)
        if (other !== tab) void track(sleep(1).then(() => other.dispatch('storage', change)))
    }
    const storages = {
      localStorage: createStorage(localItems, tellOthers),
      sessionStorage: createStorage(tab.sessionItems),
    }
    const forever = new Promise(() => {})
    const globals = {
      // Node cannot stop an unloaded page's code, so it is cut off from everything instead.
      window: new Proxy(storages, {
        get: (_, name) => (signal.aborted ? undefined : storages[name]),
      }),
      document: { hidden: false },
      addEventListener: (type, listener) => events.addEventListener(type, listener),
      removeEventListener: (type, listener) => events.removeEventListener(type, listener),
      setTimeout: (work, ms) => setTimeout(() => signal.aborted || work(), scaleDelay(ms)),
      fetch: (url, init) => (signal.aborted ? forever : send(tab, url, init, signal)),
    }
    return { events, unloaded, globals }
  }

  function send(tab, url, { signal: own, ...init }, unloaded) {
    const request = { ...init, path: new URL(url).pathname }
    tab.requests.push(request)
    const fault = tab.fault(request)
    if (fault instanceof Response) return Promise.resolve(fault)
    const signal = AbortSignal.any([own, unloaded])
    return new Promise((resolve, reject) => {
      const fail = () => reject(new TypeError('Failed to fetch'))
      signal.addEventListener('abort', fail)
      if (fault === 'request') fail()
      if (fault === 'request' || fault === 'hang') return
      // A request that has left arrives, even if its page stops waiting.
      track(fetch(url, init).then(bufferUnlessStream)).then((response) => {
        if (fault === 'reply' || signal.aborted) return fail(response.body?.cancel())
        resolve(new Response(response.body?.pipeThrough(cutAfter(fault), { signal }), response))
      }, fail)
    })
  }

  return {
    localItems,
    openTab,
    /** Resolves once no tab waits for anything. */
    async settle(timeout = 20_000) {
      const isBusy = ({ client }) => !['idle', 'paused'].includes(client.getSnapshot().status)
      const deadline = Date.now() + timeout
      for (let calm = 0; calm < 2; calm = pending > 0 || [...tabs].some(isBusy) ? 0 : calm + 1) {
        if (Date.now() > deadline) throw new Error('The tabs did not settle.')
        await sleep(4)
      }
    },
    close: () => tabs.forEach((tab) => tab.close()),
  }
}

/** So that a short reply counts as pending until the client can read all of it. */
async function bufferUnlessStream(response) {
  if (!response.body || response.headers.get('content-type')?.includes('event-stream'))
    return response
  return new Response(await response.arrayBuffer(), response)
}

function cutAfter(bytes = Infinity) {
  return new TransformStream({
    async transform(chunk, controller) {
      controller.enqueue(chunk.subarray(0, bytes))
      bytes -= chunk.length
      if (bytes >= 0) return
      await sleep(1)
      controller.error(new TypeError('The connection was cut'))
    },
  })
}
