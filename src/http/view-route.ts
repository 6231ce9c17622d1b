import type { AppView } from '../protocol/apps.ts'
import { loadView } from '../run/app-requests.ts'
import { connectionsOf } from './connection-routes.ts'
import type { AppContext } from './context.ts'
import { viewSchema } from './input-schema.ts'
import { readAppRequest } from './input.ts'
import { sandboxPath } from './sandbox-route.ts'

/** `POST /apps/view`. It needs no stored thread. */
export async function showView(c: AppContext): Promise<Response> {
  const { caller, input } = await readAppRequest(c, viewSchema)
  const { html, csp } = await loadView({ ...caller, threadId: input.threadId }, input, {
    config: c.var.config,
    memory: c.var.memory,
    connections: connectionsOf(c),
    waitUntil: (work) => c.executionCtx.waitUntil(work),
  })
  return c.json({ html, sandboxUrl: sandboxPath(csp) } satisfies AppView)
}
