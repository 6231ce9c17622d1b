/** A tool as the model sees it. There is no way to run it from here. */
export interface ToolDefinition {
  name: string
  description: string
  inputSchema: Record<string, unknown>
}

/** A call that the model made. */
export interface ModelCall {
  id: string
  name: string
  /** JSON text, if the model got it right. */
  arguments: string
}
