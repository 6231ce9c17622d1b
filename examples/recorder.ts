import type { ModelRequest, Received, Report, ToolCallRequest } from './api.ts'
import { traceparentOf } from './trace.ts'

const MAX_ENTRIES = 200

/** Keeps the latest of what the model and the MCP server received, and what the hooks reported. */
export function createRecorder() {
  const received: Received = { model: [], mcp: [], reports: [] }
  let seq = 0
  function add<Entry>(list: Entry[], entry: Entry) {
    if (list.push(entry) > MAX_ENTRIES) list.shift()
  }
  return {
    onModelRequest: (body: ModelRequest, traceparent: unknown) =>
      add(received.model, { seq: ++seq, body, traceparent }),
    onToolCall: (body: ToolCallRequest) =>
      add(received.mcp, { seq: ++seq, body, traceparent: body.params._meta?.traceparent }),
    onReport: (report: Report) => add(received.reports, report),
    clear: () => Object.assign(received, { model: [], mcp: [], reports: [] }),

    /** All of it, or that of one thread. */
    async read(threadId: string | null): Promise<Received> {
      if (!threadId) return received
      const traceparent = await traceparentOf(threadId)
      return {
        model: received.model.filter((entry) => entry.traceparent === traceparent),
        mcp: received.mcp.filter((entry) => entry.traceparent === traceparent),
        reports: received.reports.filter((report) => report.threadId === threadId),
      }
    },
  }
}
