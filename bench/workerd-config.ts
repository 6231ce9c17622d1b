import { PRODUCT, type Needs } from './bundle.ts'

const quote = JSON.stringify
const list = (items: string[]) => `[${items.join(', ')}]`

// Cloudflare's limiter is not part of workerd. This one never refuses, but the call is paid for.
const RATE_LIMITER = `
  import { WorkerEntrypoint } from 'cloudflare:workers'
  export default class extends WorkerEntrypoint { limit() { return { success: true } } }`

// Cloudflare Agents imports `cloudflare:email`, which workerd leaves to its host. No mail is sent.
const EMAIL = `(name = "cloudflare-internal:email", internal = true,
  esModule = "export default { EmailMessage: class {} }")`

const variableBinding = ([name, value]: [string, unknown]) =>
  typeof value === 'string'
    ? `(name = "${name}", text = ${quote(value)})`
    : `(name = "${name}", json = ${quote(JSON.stringify(value))})`

/** A workerd configuration for `worker.js`, with no Worker in front of it or behind it. */
export function workerdConfig(variables: object, needs: Needs) {
  const objects = needs.durable_objects.bindings
  const limiters = needs.ratelimits
  const bindings = [
    ...Object.entries(variables).map(variableBinding),
    ...objects.map((it) => `(name = "${it.name}", durableObjectNamespace = "${it.class_name}")`),
    ...limiters.map(({ name }) => `(name = "${name}", service = "limiter")`),
  ]
  const namespaces = objects.map(
    (it) => `(className = "${it.class_name}", uniqueKey = "${it.name}", enableSql = true)`,
  )
  const compatibility = `compatibilityDate = "${PRODUCT.compatibility_date}",
    compatibilityFlags = ${quote(PRODUCT.compatibility_flags)}`
  const limiter = `(name = "limiter", worker = (${compatibility},
    modules = [(name = "limiter.js", esModule = ${quote(RATE_LIMITER)})]))`
  const services = [
    `(name = "main", worker = (${compatibility},
      modules = [(name = "worker.js", esModule = embed "worker.js")],
      bindings = ${list(bindings)},
      durableObjectNamespaces = ${list(namespaces)},
      durableObjectStorage = (localDisk = "disk")))`,
    `(name = "disk", disk = (path = ".", writable = true))`,
    // Loopback only, so that no contestant can phone home.
    `(name = "internet", network = (allow = ["127.0.0.1/32"]))`,
    ...(limiters.length ? [limiter] : []),
  ]
  return `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = ${list(services)},
      extensions = [(modules = [${EMAIL}])],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`
}
