// The view of an MCP App. It never learns which assessment is open: its calls get that in `_meta`.
import {
  App,
  applyDocumentTheme,
  applyHostStyleVariables,
  type McpUiHostContext,
} from '@modelcontextprotocol/ext-apps'
import type { Assessment, Finding } from '../api.ts'

type Findings = Pick<Assessment, 'vendor' | 'findings'>

/** A finding's share of the ring. */
const WEIGHTS = { high: 3, medium: 2, low: 1 }
const GAP = 0.1

const app = new App({ name: 'findings', version: '1.0.0' })
const find = (selector: string, within: ParentNode = document) =>
  within.querySelector(selector) as HTMLElement

function draw({ vendor, findings }: Findings) {
  const open = findings.filter(({ resolved }) => !resolved).length
  find('h1').textContent =
    open > 0 ? `${open} of ${findings.length} findings open` : 'All findings resolved'
  find('#vendor').textContent = vendor
  find('svg').replaceChildren(...arcsOf(findings))
  find('ul').replaceChildren(...findings.map(rowOf))
}

function arcsOf(findings: Finding[]): SVGElement[] {
  const total = findings.reduce((sum, { severity }) => sum + WEIGHTS[severity], 0)
  let start = 0
  return findings.map(({ severity, resolved }) => {
    const arc = document.createElementNS('http://www.w3.org/2000/svg', 'circle')
    const dashes = {
      'stroke-dasharray': `${WEIGHTS[severity] - GAP} ${total}`,
      'stroke-dashoffset': -start,
    }
    for (const [name, value] of Object.entries({
      cx: 18,
      cy: 18,
      r: 15,
      pathLength: total,
      ...dashes,
    }))
      arc.setAttribute(name, `${value}`)
    Object.assign(arc.dataset, { severity, resolved })
    start += WEIGHTS[severity]
    return arc
  })
}

function rowOf({ key, title, severity, resolved }: Finding): HTMLElement {
  const row = find('li', (find('template') as HTMLTemplateElement).content).cloneNode(
    true,
  ) as HTMLElement
  Object.assign(row.dataset, { severity, resolved })
  find('span', row).textContent = title
  find('small', row).textContent = `${severity} severity`
  const button = find('button', row) as HTMLButtonElement
  button.textContent = resolved ? 'Resolved' : 'Resolve'
  button.disabled = resolved
  button.addEventListener('click', async () => {
    button.disabled = true
    try {
      await app.callServerTool({ name: 'resolve_finding', arguments: { finding: key } })
      await refresh()
    } catch {
      // The widget says why it refused.
      button.disabled = false
    }
  })
  return row
}

async function refresh() {
  const { structuredContent } = await app.callServerTool({ name: 'list_findings' })
  if (structuredContent) draw(structuredContent as Findings)
}

function applyTheme({ theme, styles }: McpUiHostContext = {}) {
  if (theme) applyDocumentTheme(theme)
  if (styles?.variables) applyHostStyleVariables(styles.variables)
}

app.addEventListener('hostcontextchanged', applyTheme)
app.addEventListener('toolresult', ({ structuredContent }) => {
  draw(structuredContent as Findings)
  // After a reload, the stored result may be out of date. If this fails, it stays.
  refresh().catch(console.warn)
})
await app.connect()
applyTheme(app.getHostContext())
