// The page that a view runs in. Its policy's `sandbox` gives it no origin at all, however it is
// opened. The view is a frame inside it, which inherits the policy and cannot navigate out of it.
import type { Context } from 'hono'
import type { ViewResource } from '../tools/source.ts'
import { SANDBOX_PAGE } from './sandbox-page.ts'

type Csp = ViewResource['csp']

export const SANDBOX_PATH = '/apps/sandbox'
const MAX_HOSTS = 32
/** A host, or the subdomains of one. No keyword, bare scheme or `*`, and nothing that ends a directive. */
const HOST =
  /^((https?|wss?):\/\/)?(\*\.[a-z\d-]+\.)?[a-z\d][a-z\d.-]{0,252}(:(\d{1,5}|\*))?(\/[\w./~%@-]{0,200})?$/i

/** The address of the page for a view that declares these hosts. */
export function sandboxPath(csp: Csp): string {
  const pairs = Object.entries(csp).flatMap(([kind, given]) =>
    hostsIn(given).map((host) => [kind, host]),
  )
  return `${SANDBOX_PATH}?${new URLSearchParams(pairs)}`
}

/** `GET /apps/sandbox`. It is public, and holds nothing of any user. */
export function showSandbox(c: Context): Response {
  const hosts = (kind: keyof Csp) => hostsIn(c.req.queries(kind)).join(' ')
  const resources = hosts('resourceDomains')
  // Never 'self', which would be the Worker.
  const policy = [
    'sandbox allow-scripts allow-forms',
    "default-src 'none'",
    `script-src 'unsafe-inline' ${resources}`,
    `style-src 'unsafe-inline' ${resources}`,
    ...['img', 'font', 'media'].map((kind) => `${kind}-src data: blob: ${resources}`),
    `connect-src ${hosts('connectDomains') || "'none'"}`,
    `frame-src ${hosts('frameDomains') || "'none'"}`,
    `base-uri ${hosts('baseUriDomains') || "'none'"}`,
    "form-action 'none'",
  ]
  return c.html(SANDBOX_PAGE, 200, {
    'Content-Security-Policy': policy.join('; '),
    'Cache-Control': 'public, max-age=300',
    'Cross-Origin-Resource-Policy': 'cross-origin',
    'Referrer-Policy': 'no-referrer',
    'X-DNS-Prefetch-Control': 'off',
  })
}

function hostsIn(given: string[] = []): string[] {
  return given
    .map((host) => host.trim())
    .filter((host) => HOST.test(host))
    .slice(0, MAX_HOSTS)
}
