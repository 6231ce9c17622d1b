import { hasRequiredFields } from '../tools/policy.ts'
import { Sessions } from '../tools/sessions.ts'
import { createSources } from '../tools/sources.ts'
import { ignore } from '../util/async.ts'
import { reporter } from './report.ts'
import type { CallerRequest } from './request.ts'
import type { ToolHost } from './tool-runtime.ts'

/** Gets a caller's tools ready for their next run. It makes no call, and saves no session. */
export async function warmTools(request: CallerRequest, host: ToolHost): Promise<void> {
  const { threadId, metadata, user, userToken } = request
  const { config, connections, memory, standby, waitUntil } = host
  const sources = createSources(await config.settingsFor(user), [], {
    limits: config.limits(),
    signal: new AbortController().signal,
    sessions: new Sessions(host.sessions?.load() ?? [], metadata),
    report: reporter(config, host, { threadId }),
    onUnavailable: ignore,
    turnId: '',
    userToken,
    connections,
    memory,
    standby,
    waitUntil,
  })
  const wanted = sources.filter(({ policy }) => policy && hasRequiredFields(policy, metadata))
  await Promise.all(wanted.map((source) => source.warm?.()))
}
