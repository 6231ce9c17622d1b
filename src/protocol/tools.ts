/** OpenAI's cap on a request's tools, and the lowest that is common. */
export const MAX_TOOLS = 128

/** The tool with which the model finds those that are held back. */
export const FIND_TOOLS = 'find_tools'
