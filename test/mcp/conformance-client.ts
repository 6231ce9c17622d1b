// The "client" that the conformance runner starts. It hands the scenario's URL to the test, which
// drives the Worker, and exits once that is done.
const [testUrl, scenarioUrl] = process.argv.slice(2)
await (await fetch(testUrl!, { method: 'POST', body: scenarioUrl })).text()
