import { createHash, timingSafeEqual } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  registerAppResource,
  registerAppTool,
  RESOURCE_MIME_TYPE,
} from '@modelcontextprotocol/ext-apps/server'
import {
  acceptedContent,
  createMcpHandler,
  inputRequired,
  McpServer,
} from '@modelcontextprotocol/server'
import type { CallToolResult, ServerContext } from '@modelcontextprotocol/server'
import * as z from 'zod'
import type { Assessment } from './api.ts'
import { buildFindingsView } from './findings-view.ts'

const Scope = z.object({ assessmentId: z.string() })

const Review = z.object({
  date: z.iso.date().meta({ title: 'Date' }),
  format: z.enum(['Video call', 'On site']).meta({ title: 'Format' }),
})

const VIEW_URI = 'ui://assessments/findings'

const readOnly = { readOnlyHint: true }

/** Anyone can write a `_meta`, so the server answers only the Worker, which holds the key. */
export function createAssessmentsHandler(assessments: Assessment[], key: string) {
  let view: Promise<string> | undefined
  const mcp = createMcpHandler(() =>
    createServer(assessments, () => (view ??= buildFindingsView())),
  )
  const digest = (text: string) => createHash('sha256').update(text).digest()
  return {
    async fetch(request: Request): Promise<Response> {
      const given = request.headers.get('authorization') ?? ''
      const trusted = timingSafeEqual(digest(given), digest(`Bearer ${key}`))
      return trusted ? mcp.fetch(request) : new Response(null, { status: 401 })
    },
  }
}

/** No tool takes an assessment as an argument, so the model has no way to ask for another. */
function createServer(assessments: Assessment[], view: () => Promise<string>): McpServer {
  const server = new McpServer(
    { name: 'assessments', version: '1.0.0' },
    { cacheHints: { 'tools/list': { ttlMs: 300_000, cacheScope: 'public' } } },
  )

  function assessmentOf(context: ServerContext): Assessment {
    const scope = Scope.safeParse(context.mcpReq._meta)
    const assessment = assessments.find(({ id }) => id === scope.data?.assessmentId)
    // The model reads this message, so it does not quote the id.
    if (!assessment) throw new Error('No assessment is open, or it is not available to you.')
    return assessment
  }

  server.registerTool(
    'get_assessment',
    {
      title: 'Read the assessment',
      description: 'Returns the assessment that the user has open, with its findings.',
      annotations: readOnly,
    },
    (context) => {
      const { id: _id, ...details } = assessmentOf(context)
      return reply(details)
    },
  )

  server.registerTool(
    'resolve_finding',
    {
      title: 'Resolve a finding',
      description: 'Marks one finding of the open assessment as resolved.',
      inputSchema: z.object({ finding: z.string().describe('The key of the finding') }),
    },
    ({ finding: key }, context) => {
      const finding = assessmentOf(context).findings.find((each) => each.key === key)
      if (!finding) throw new Error('The open assessment has no such finding.')
      finding.resolved = true
      return reply(finding)
    },
  )

  server.registerTool(
    'check_evidence',
    {
      title: 'Check the evidence',
      description: 'Checks the documents of the open assessment. Takes a few seconds.',
      annotations: readOnly,
    },
    async (context) => {
      const { findings } = assessmentOf(context)
      const { _meta, notify, signal } = context.mcpReq
      const documents = ['Audit report', 'Penetration test', 'Policies', 'Contracts']
      for (const [progress, message] of documents.entries()) {
        if (_meta?.progressToken !== undefined) {
          const params = { progressToken: _meta.progressToken, progress, total: documents.length }
          await notify({ method: 'notifications/progress', params: { ...params, message } })
        }
        await sleep(600, undefined, { signal })
      }
      const gaps = findings.filter(({ resolved }) => !resolved).map(({ title }) => title)
      return reply({ documents, gaps })
    },
  )

  server.registerTool(
    'schedule_review',
    {
      title: 'Schedule a review',
      description: 'Asks the user for a date, and schedules a review of the open assessment.',
    },
    (context) => {
      const assessment = assessmentOf(context)
      const answers = context.mcpReq.inputResponses
      if (!answers?.review) {
        const message = `When should ${assessment.vendor} be reviewed next?`
        const review = inputRequired.elicit({ message, requestedSchema: Review })
        return inputRequired({ inputRequests: { review } })
      }
      const review = acceptedContent(answers, 'review', Review)
      if (!review) throw new Error('The user gave no date, so nothing was scheduled.')
      assessment.nextReview = review.date
      return reply(review)
    },
  )

  function findingsOf(context: ServerContext): CallToolResult {
    const { vendor, findings } = assessmentOf(context)
    const open = findings.filter(({ resolved }) => !resolved).length
    // The model gets the count, and the view the data.
    return { ...reply({ open }), structuredContent: { vendor, findings } }
  }

  registerAppTool(
    server,
    'chart_findings',
    {
      title: 'Chart the findings',
      description: 'Shows the user a chart of the findings, in which they can resolve each.',
      annotations: readOnly,
      _meta: { ui: { resourceUri: VIEW_URI } },
    },
    findingsOf,
  )

  server.registerTool(
    'list_findings',
    { title: 'List the findings', annotations: readOnly, _meta: { ui: { visibility: ['app'] } } },
    findingsOf,
  )

  registerAppResource(server, 'Findings', VIEW_URI, {}, async () => ({
    contents: [
      {
        uri: VIEW_URI,
        mimeType: RESOURCE_MIME_TYPE,
        text: await view(),
        _meta: { ui: { csp: {} } },
      },
    ],
  }))

  return server
}

function reply(data: object): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(data) }] }
}
