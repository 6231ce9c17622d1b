// Real servers' tool lists. They belong to their makers, so each is read from its npm package.
import { join } from 'node:path'
import { Client, type Tool } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { installPackages } from '../install.ts'

/** By server. */
export type Catalog = Record<string, Tool[]>

/** What makes each server start and list all its tools. No key is real, and no tool is called. */
const SERVERS = {
  sentry: { bin: 'sentry-mcp --access-token=unused --all-skills --sentry-dsn=' },
  notion: { bin: 'notion-mcp-server' },
  playwright: { bin: 'playwright-mcp --caps=config,network,storage,devtools,vision,pdf,testing' },
  circleci: { bin: 'mcp-server-circleci', env: { DISABLE_TELEMETRY: 'true' } },
  hubspot: { bin: 'mcp-hubspot', env: { PRIVATE_APP_ACCESS_TOKEN: 'unused' } },
  shortcut: { bin: 'mcp-server-shortcut', env: { SHORTCUT_API_TOKEN: 'unused' } },
  slack: { bin: 'mcp-server-slack', env: { SLACK_BOT_TOKEN: 'unused', SLACK_TEAM_ID: 'unused' } },
  // All but `docs`, which cannot be listed without the network.
  supabase: {
    bin: 'mcp-server-supabase --access-token=unused --features=account,branching,database,debugging,development,functions,storage',
  },
}

async function listTools({ bin, env }: { bin: string; env?: Record<string, string> }) {
  const [name = '', ...args] = bin.split(' ')
  const script = join(import.meta.dirname, 'node_modules/.bin', name)
  const transport = new StdioClientTransport({
    // In a namespace with no network, so that no server can report its start.
    command: 'unshare',
    args: ['--map-root-user', '--net', process.execPath, script, ...args],
    env,
    stderr: 'pipe',
  })
  let log = ''
  transport.stderr!.on('data', (text) => (log += text))
  const client = new Client({ name: 'bench', version: '1.0.0' })
  try {
    await client.connect(transport)
    return (await client.listTools()).tools
  } catch (cause) {
    throw new Error(`${name} did not list its tools.\n${log}`, { cause })
  } finally {
    await client.close()
  }
}

export async function readCatalog(names: (keyof typeof SERVERS)[]): Promise<Catalog> {
  installPackages('catalogs')
  const catalog: Catalog = {}
  for (const name of names) catalog[name] = await listTools(SERVERS[name])
  return catalog
}
