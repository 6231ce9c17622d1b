import { readFileSync } from 'node:fs'
import { stripTypeScriptTypes } from 'node:module'
import { CompactSign } from 'jose'
import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { bearer, expectRefusal, inSeconds, SECRET, signedIn } from './tokens.ts'

const options = { script: steps({ call: 'crm__lookup' }), servers: { crm: {} } }

describe('pins', async () => {
  const AUTH = { secret: SECRET, pin: { tenant: 'org', mcp__userId: 'sub' } }
  const stack = await startStack({ ...options, vars: { AUTH } })
  const org = { id: 7, roles: ['a', 'b'] }

  test.each(ROUTES)('through /%s are filled in, and may be repeated', async (route) => {
    const headers = await signedIn({ org })
    await stack.run({ route, headers, metadata: { page: 1 } })
    await stack.run({ route, headers, metadata: { tenant: { roles: ['a', 'b'], id: 7 } } })
    expect(stack.servers.crm.calls.map(({ metadata }) => metadata)).toEqual([
      { page: 1, tenant: org, userId: 'user-1' },
      { tenant: org, userId: 'user-1' },
    ])
  })

  test('are part of the owner, and other claims are not', async () => {
    const ownerOf = async (claims) =>
      (await (await stack.request('/owner', { headers: await signedIn(claims) })).json()).owner
    const owner = await ownerOf({ org })
    expect(await ownerOf({ org, plan: 'free', exp: inSeconds(99) })).toBe(owner)
    for (const other of [{ org: 8 }, { org, sub: 'user-2' }, { org, iss: 'other' }])
      expect(await ownerOf(other)).not.toBe(owner)
    expect((await stack.request('/owner')).status).toBe(401)
  })

  test.each([[0], [false], ['']])('may be %j', async (value) => {
    await stack.run({ headers: await signedIn({ org: value }) })
    expect(stack.servers.crm.calls[0].metadata.tenant).toBe(value)
  })

  test.each([
    [7, '7'],
    [7, null],
    ['acme', 'Acme'],
    [[], {}],
    [org, { id: 7 }],
    [org, { ...org, admin: true }],
    [org, { id: 7, roles: ['b', 'a'] }],
  ])('%j is not %j', async (claim, tenant) => {
    const request = { headers: await signedIn({ org: claim }), metadata: { tenant } }
    const detail = 'Metadata field "tenant" differs from the value that it is pinned to.'
    await expectRefusal(stack, request, { status: 403, code: 'pin_changed', detail })
  })

  test.each([undefined, null])('a claim of %s is not made up for by the browser', async (claim) => {
    const request = { headers: await signedIn({ org: claim }), metadata: { tenant: 'acme' } }
    await expectRefusal(stack, request, { status: 403, code: 'pin_missing' })
  })

  test.each(['9007199254740993', '{"id":[1e999]}'])(
    'a claim of %s, which would reach a server as another, is refused',
    async (json) => {
      const encode = (text) => new TextEncoder().encode(text)
      const token = await new CompactSign(
        encode(`{"sub":"a","exp":${inSeconds(60)},"org":${json}}`),
      )
        .setProtectedHeader({ alg: 'HS256' })
        .sign(encode(SECRET))
      await expectRefusal(stack, { headers: bearer(token) }, { status: 403, code: 'pin_missing' })
    },
  )
})

test('the token that the security page mints confines a chat to one record', async () => {
  const page = readFileSync(new URL('../../docs/security.md', import.meta.url), 'utf8')
  const block = (language) => new RegExp('```' + language + '\n([^]*?)```').exec(page)[1]
  const source = stripTypeScriptTypes(block('ts')).replace(
    "'jose'",
    `'${import.meta.resolve('jose')}'`,
  )
  const { mintChatToken } = await import(`data:text/javascript,${encodeURIComponent(source)}`)
  const stack = await startStack({ ...options, vars: { AUTH: block('json'), CHAT_SECRET: SECRET } })

  const headers = bearer(await mintChatToken(SECRET, 'user-9', '123'))
  await expectRefusal(
    stack,
    { headers, metadata: { assessmentId: '124' } },
    { code: 'pin_changed' },
  )
  await stack.run({ headers })
  expect(stack.servers.crm.calls[0].metadata).toEqual({ assessmentId: '123', userId: 'user-9' })
})
