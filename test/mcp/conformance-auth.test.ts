import { expect, test } from 'vitest'
import { createClient } from '../support/index.ts'
import { connectAccount, resolved } from './oauth.ts'
import { runConformance } from './conformance-runner.ts'
import { startRig } from './rig.ts'

const { stack } = await startRig()
// The model calls the first tool that it is offered, until one has given a result of its own.
stack.model.script = ({ toolNames: [call], toolResults }) =>
  call && toolResults.every((result) => result.includes('has connected')) ? { call } : 'Done.'

const SERVICE = { keys: { auth: 'client_credentials' } }
/** All but `cross-app-access-complete-flow`, which needs an identity provider's token. */
const SCENARIOS = {
  'metadata-default': {},
  'metadata-var1': {},
  'metadata-var2': {},
  'metadata-var3': {},
  // The runner wants this very id. The Worker's own document is tested in connections.test.ts.
  'basic-cimd': { oauth: { clientId: 'https://conformance-test.local/client-metadata.json' } },
  'scope-from-www-authenticate': {},
  'scope-from-scopes-supported': {},
  'scope-omitted-when-undefined': {},
  'scope-step-up': {},
  'scope-retry-limit': { lastResult: /still denies access/ },
  'token-endpoint-auth-basic': {},
  'token-endpoint-auth-post': {},
  'token-endpoint-auth-none': {},
  'pre-registration': {},
  '2025-03-26-oauth-metadata-backcompat': {},
  '2025-03-26-oauth-endpoint-fallback': {},
  'resource-mismatch': { lastResult: /^$/ },
  'offline-access-scope': {},
  'offline-access-not-supported': {},
  'client-credentials-jwt': SERVICE,
  'client-credentials-basic': SERVICE,
}

/** Plays a user who connects whenever asked. */
async function play({ name, url, context }) {
  const scenario = SCENARIOS[name.replace('auth/', '')]
  if (!scenario) return undefined
  const { client_id: clientId, client_secret: clientSecret, private_key_pem: privateKey } = context
  const oauth = { clientId, clientSecret, privateKey, ...scenario.oauth }
  const s = {
    url,
    auth: 'oauth',
    oauth,
    approval: 'never',
    metadata: { allow: [] },
    ...scenario.keys,
  }
  const client = createClient(stack.url, { 'x-servers': JSON.stringify({ s }) })

  const chat = { route: 'threads', threadId: crypto.randomUUID() }
  let run = await client.run(chat)
  while (run.ending === 'interrupt' && (await connectAccount(client, 's')).status === 200)
    run = await client.run({ ...chat, messages: [], resume: run.interrupts.map(resolved) })
  return run
}

const outcomeOf = await runConformance(['--suite', 'all'], play)

test.each(Object.keys(SCENARIOS))('auth/%s', async (name) => {
  const { run, verdicts } = await outcomeOf(`auth/${name}`)
  expect(verdicts.filter(([, status]) => status !== 'SUCCESS')).toEqual([])
  expect(verdicts).not.toEqual([])
  expect(run.results.at(-1)?.content ?? '').toMatch(SCENARIOS[name].lastResult ?? /^test$/)
})
