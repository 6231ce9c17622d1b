import { expect, test } from 'vitest'
import { expectRefusal } from '../http/tokens.ts'
import { readProblem, startStack } from '../support/index.ts'

test.each([
  [{ AUTH: undefined }, 'AUTH is not set. Set it to none, or JSON with "jwksUrl" or "secret".'],
  [{ LIMITS: { steps: 'private' } }, 'LIMITS.steps is invalid: expected number, received string.'],
  [{ RATE_LIMIT: '100' }, 'RATE_LIMIT must be a [[ratelimits]] binding in wrangler.toml.'],
])('the Worker refuses to run with %j, logs why, and stays healthy', async (vars, detail) => {
  const stack = await startStack({ vars, servers: { crm: {} } })
  const problem = { status: 500, code: 'invalid_config', detail }
  await expectRefusal(stack, {}, problem)
  expect(await readProblem(await stack.request('/status'))).toMatchObject(problem)
  expect((await stack.request('/health')).status).toBe(200)
  const line = { event: 'request_failed', error: { code: problem.code, message: detail } }
  await expect.poll(() => stack.logs.map((text) => JSON.parse(text))).toEqual([line, line, line])
})
