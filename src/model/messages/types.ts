// What we send. scripts/wire-types.ts checks these against Anthropic's SDK.

export type ImageType = 'image/jpeg' | 'image/png' | 'image/gif' | 'image/webp'

type ImageSource =
  | { type: 'url'; url: string }
  | { type: 'base64'; media_type: ImageType; data: string }

export type Block =
  | { type: 'text'; text: string }
  | { type: 'image'; source: ImageSource }
  | {
      type: 'document'
      title: string
      source: { type: 'base64'; media_type: 'application/pdf'; data: string }
    }
  | { type: 'thinking'; thinking: string; signature: string }
  | { type: 'redacted_thinking'; data: string }
  | { type: 'tool_use'; id: string; name: string; input: unknown }
  | { type: 'tool_result'; tool_use_id: string; content: string }

export interface Message {
  role: 'user' | 'assistant'
  content: Block[]
}

export type Thinking =
  | { type: 'disabled' }
  | { type: 'adaptive'; display: 'summarized' }
  | { type: 'enabled'; budget_tokens: number }
