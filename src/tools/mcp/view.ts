import { decodeBase64 } from 'hono/utils/encode'
import * as z from 'zod'
import { ignore } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import type { ViewResource } from '../source.ts'
import type { Call } from './call.ts'
import { readContents } from './resources.ts'

const VIEW_TYPE = /^text\/html\s*;\s*profile="?mcp-app\b/i
const MAX_VIEW_CHARS = 4 * 1024 * 1024

const domains = z.array(z.string()).optional().catch(undefined)
const cspSchema = z.object({
  connectDomains: domains,
  resourceDomains: domains,
  frameDomains: domains,
  baseUriDomains: domains,
})
/** Odd `_meta` declares no host. */
const _meta = z
  .object({ ui: z.object({ csp: cspSchema.catch({}) }) })
  .optional()
  .catch(undefined)
const fields = { mimeType: z.string().regex(VIEW_TYPE), _meta }
const viewSchema = z.union([
  z.object({ ...fields, text: z.string() }),
  z.object({ ...fields, blob: z.base64() }).transform(({ blob, ...rest }) => ({
    ...rest,
    text: new TextDecoder().decode(decodeBase64(blob)),
  })),
])
const listSchema = z.object({ resources: z.array(z.object({ uri: z.string(), _meta })) })

/** Reads a view from its server. Throws a `CallError` if it is not one, or is too large. */
export async function readView(call: Call, server: string, uri: string): Promise<ViewResource> {
  const contents = await readContents(call, server, uri)
  const view = contents.map((item) => viewSchema.safeParse(item).data).find(Boolean)
  if (!view) throw new CallError('tool_error', 'The resource is not text/html;profile=mcp-app.')
  if (view.text.length > MAX_VIEW_CHARS)
    throw new CallError('result_too_large', `The view has over ${MAX_VIEW_CHARS} characters.`)
  const meta = view._meta ?? (await listedMeta(call, uri).catch(ignore))
  return { html: view.text, csp: meta?.ui.csp ?? {} }
}

/** A server may declare a view's hosts in its list of resources instead. */
async function listedMeta(call: Call, uri: string) {
  const build = () => ({ method: 'resources/list' })
  const { resources } = await call.request({ build, schema: listSchema })
  return resources.find((listed) => listed.uri === uri)?._meta
}
