// The "client" that the conformance runner starts. It hands the scenario to the test, which drives
// the Worker, and exits once that is done.
const [testUrl, url] = process.argv.slice(2)
const { MCP_CONFORMANCE_SCENARIO: name, MCP_CONFORMANCE_CONTEXT = '{}' } = process.env
const body = JSON.stringify({ name, url, context: JSON.parse(MCP_CONFORMANCE_CONTEXT) })
await (await fetch(testUrl!, { method: 'POST', body })).text()
