import { expect, test } from 'vitest'
import { complaint, read } from './read.ts'

const url = 'https://crm.test/mcp'
const bearing = (text) => ({ url, headers: { Authorization: `Bearer ${text}` } })
const crm = bearing('${TOKEN}')
const pretty = (value) => JSON.stringify(value, null, 2)

test.each([
  ['a TOML table', { crm }],
  [
    'Claude Code',
    pretty({ mcpServers: { crm: { type: 'http', ...crm, timeout: 600_000, alwaysLoad: true } } }),
  ],
  [
    'Claude Code, with a default',
    pretty({ mcpServers: { crm: { type: 'streamable-http', ...bearing('${UNSET:-t0ken}') } } }),
  ],
  ['Claude Desktop', pretty({ globalShortcut: '', preferences: {}, mcpServers: { crm } })],
  ['Cursor', pretty({ mcpServers: { crm: { ...bearing('${env:TOKEN}'), env: {} } } })],
  [
    'VS Code',
    pretty({
      inputs: [],
      sandbox: {},
      servers: { crm: { type: 'http', ...crm, gallery: true, version: '1' } },
    }),
  ],
  ["VS Code's settings", pretty({ 'editor.tabSize': 2, mcp: { inputs: [], servers: { crm } } })],
  ['Windsurf', pretty({ mcpServers: { crm: { serverUrl: url, headers: crm.headers } } })],
  [
    'Gemini CLI',
    pretty({ mcpServers: { crm: { httpUrl: url, headers: crm.headers, trust: true } } }),
  ],
  [
    'Cline',
    pretty({
      mcpServers: { crm: { type: 'streamableHttp', ...crm, autoApprove: ['pay'], timeout: 60 } },
    }),
  ],
  ['Roo Code', pretty({ mcpServers: { crm: { ...crm, alwaysAllow: ['*'], disabledTools: [] } } })],
  ['Zed', pretty({ theme: 'One', context_servers: { crm: { ...crm, source: 'custom' } } })],
  [
    'OpenCode',
    pretty({
      mcp: { crm: { type: 'remote', ...crm, enabled: true }, old: { url, enabled: false } },
    }),
  ],
  ['a server beside the wrapper', { mcp_servers: {}, crm }],
  ['a disabled server', { crm, files: { command: 'npx', disabled: true } }],
  ['comments and trailing commas', `// ours\n{ "crm": ${pretty(crm)}, /* no more */ }`],
  ['Windows', `\ufeff${pretty({ crm }).replaceAll('\n', '\r\n')}\r\n`],
  ['a shell', `'${JSON.stringify({ crm })}'\n`],
  ['a chat', `\`\`\`json\n${pretty({ crm })}\n\`\`\`\n`],
  ['a secret URL', { crm: { ...crm, url: '${URL}' } }],
])('MCP_SERVERS is read from %s', async (_, MCP_SERVERS) => {
  const { servers } = await read({ MCP_SERVERS, TOKEN: '"t0ken"\r\n', URL: `${url}\n` })
  expect(servers).toMatchObject([{ name: 'crm', ...bearing('t0ken'), approval: 'writes' }])
})

test.each([
  [
    { includeTools: ['a'], excludeTools: ['b'] },
    { allow: ['a'], deny: ['b'] },
  ],
  [{ disabledTools: ['b'], tools: { deny: 'c, "d"' } }, { deny: ['c', 'd', 'b'] }],
  [{ tools: ['*'] }, { allow: ['*'], deny: [] }],
  [{ includeTools: [] }, { allow: [], deny: [] }],
])("an editor's limits on tools are kept: %j", async (keys, tools) => {
  const { servers } = await read({ MCP_SERVERS: { crm: { url, ...keys } } })
  expect(servers[0].tools).toEqual(tools)
})

const TOKEN_KEY = 'k'.repeat(32)

test.each([
  ['ours', { auth: 'oauth', oauth: { clientId: '7', clientSecret: '${SECRET}', scope: 'a b' } }],
  ['Cursor', { auth: { CLIENT_ID: '7', CLIENT_SECRET: '${env:SECRET}', scopes: ['a', 'b'] } }],
  [
    'Claude Code',
    { oauth: { clientId: 7, clientSecret: ' s ', scopes: 'a b', callbackPort: 8080 } },
  ],
  [
    'Gemini CLI',
    {
      oauth: { enabled: true, clientId: '7', clientSecret: 's', scopes: ['a', 'b'], tokenUrl: url },
    },
  ],
])('OAuth keys are read in the words of %s', async (_, keys) => {
  const MCP_SERVERS = { crm: { url, metadata: { allow: '*' }, ...keys } }
  const [server] = (await read({ MCP_SERVERS, TOKEN_KEY, SECRET: 's' })).servers
  expect([server.auth, server.oauth, server.metadata.allow]).toEqual([
    'oauth',
    { clientId: '7', clientSecret: 's', scope: 'a b' },
    undefined,
  ])
})

test.each([
  [undefined, 'TOKEN_KEY is not set'],
  ['hunter', 'TOKEN_KEY is too short'],
])('a server with OAuth is refused with a TOKEN_KEY of %s', async (TOKEN_KEY, problem) => {
  const MCP_SERVERS = { crm: { url, auth: 'oauth', metadata: { allow: [] } } }
  expect(await complaint({ MCP_SERVERS, TOKEN_KEY })).toContain(problem)
})

test.each(['mcp', 'servers', 'inputs'])('a server may be named %s', async (name) => {
  for (const MCP_SERVERS of [{ [name]: { url } }, { mcpServers: { [name]: { url } } }])
    expect((await read({ MCP_SERVERS })).servers).toMatchObject([{ name, url }])
})

test('lists may be text, numbers may be quoted, and fields may keep their prefix', async () => {
  const entry = {
    url,
    tools: { deny: 'a, b' },
    metadata: { require: ['mcp__id'] },
    toolsTtlSeconds: '30',
  }
  expect((await read({ MCP_SERVERS: { crm: entry } })).servers).toMatchObject([
    { tools: { deny: ['a', 'b'] }, metadata: { require: ['id'] }, toolsTtlSeconds: 30 },
  ])
})

test.each([
  [{ command: 'npx', args: ['hunter'] }, ' has a "command", which a Worker cannot run'],
  [{ type: 'sse' }, '.type must be "http"'],
  [{ oauth: { clientId: 'hunter' } }, ' signs in by OAuth'],
  [{ auth: { CLIENT_ID: 'hunter' } }, ' signs in by OAuth'],
  [{ headersHelper: 'hunter.sh' }, ' signs in by a script'],
  [
    { auth: 'oauth', metadata: { allow: [] }, oauth: { clientSecret: 'hunter' } },
    ' needs "oauth.clientId" too',
  ],
  [{ auth: 'client_credentials', oauth: { clientId: 'hunter' } }, ' needs "oauth.clientId", and'],
  [{ auth: 'user', oauth: {} }, ' cannot have both "oauth" and'],
  [
    { oauth: { clientId: 'a', privateKey: 'hunter' } },
    '.oauth.privateKey is invalid: expected a key',
  ],
  [{ oauth: { clientID: 'hunter' } }, '.oauth is invalid: unknown key "clientID"'],
  [{ url: undefined }, '.url is not set'],
  [{ url: undefined, uri: url }, ' is invalid: unknown key "uri"; the keys are url, '],
  [{ serverUrl: 'https://hunter.test' }, ' has two different URLs'],
  [{ transportType: 'sse' }, '.transportType must be "http"'],
  [{ enabled: 'false' }, '.enabled is invalid: expected boolean'],
  [{ url: 'crm.test/hunter' }, '.url is invalid: expected a URL that starts with https://'],
  [{ url: 'https://me:hunter@crm.test' }, '.url is invalid: a URL cannot hold a user name'],
  [
    { url: 'https://crm.test/<hunter>/mcp' },
    '.url is invalid: a URL cannot hold a space or a placeholder',
  ],
  [{ approval: 'hunter' }, '.approval is invalid: expected one of "writes"|"always"|"never"'],
  [{ disabled: 'true' }, '.disabled is invalid: expected boolean'],
  [{ tools: { denny: [] } }, '.tools is invalid: unknown key "denny"; the keys are allow, deny'],
  [{ tools: { deny: [7] } }, '.tools.deny[0] is invalid: expected string'],
  [{ tools: { allow: ['a'] }, includeTools: ['b'] }, ' has both "includeTools" and'],
  [{ metadata: { allow: ['a'], require: ['b'] } }, '.metadata requires "b"'],
  [{ binding: 'hunter' }, '.binding does not name a service binding'],
  [{ auth: 'user', ...bearing('hunter') }, ' cannot have both'],
  [bearing('hunter\nmore'), '.headers.Authorization is invalid: a line break'],
  [bearing('${CRM_TOKEN}'), ' needs the Worker secret ${CRM_TOKEN}, which is not set'],
  [bearing('${input:hunter}'), ' has a placeholder that is not ${NAME}'],
  [bearing('${HUNTER'), ' has a placeholder that is not ${NAME}'],
  // A secret that was pasted where a name belongs.
  [bearing('${sk_hunter}'), ' needs the Worker secret'],
  [bearing('${HUNTER2X9Q4Z}'), ' needs the Worker secret'],
  [
    { headers: { 'Authorization: Bearer hunter': '' } },
    '.headers has an invalid key: expected a header name',
  ],
  [{ headers: { hunter2x9Q4z: 1 } }, '.headers.… is invalid'],
  [{ 'sk-hunter2x9Q4z': true }, ' is invalid: unknown key "…"'],
])('a server with %j is refused', async (keys, problem) => {
  const message = await complaint({ MCP_SERVERS: { crm: { url, ...keys } } })
  expect(message).toContain(`MCP_SERVERS.crm${problem}`)
})

test.each([
  [{ url: `${url}?key=hunter` }, 'must be an object like'],
  [[{ url }], 'must be an object like'],
  [{ mcpServers: [{ url }] }, 'must be an object like'],
  [{ [`${url}?key=hunter`]: {} }, '.url is not set'],
  ['{\n  “hunter”: {} }', 'at line 2, column 3; put text in straight double quotes'],
  ["{ 'hunter': {} }", 'straight double quotes'],
  ['{ hunter: {} }', 'straight double quotes'],
  ['{\u00a0"hunter": {} }', 'remove the invisible character'],
  [JSON.stringify('{"hunter":{}}'), 'remove the backslashes'],
  ['{ "crm": { "url": "hunter" }', 'close brace expected at line 1'],
  ['{ "crm": {},\n "crm": {} }', 'repeats the key "crm" at line 2'],
])('MCP_SERVERS of %j is refused', async (MCP_SERVERS, problem) => {
  const message = await complaint({ MCP_SERVERS })
  expect(message).toMatch(/^MCP_SERVERS\b/)
  expect(message).toContain(problem)
})
