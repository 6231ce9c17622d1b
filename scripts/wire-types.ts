// `npm run check` fails here if what we send stops fitting the makers' SDKs. Importing their types
// in src/ would make Node's globals look available in the Worker.
import type Anthropic from '@anthropic-ai/sdk'
import type OpenAI from 'openai'
import type * as ChatCompletions from '../src/model/chat-completions/types.ts'
import type * as Messages from '../src/model/messages/types.ts'
import type * as Responses from '../src/model/responses/types.ts'

type Fits<Ours extends Theirs, Theirs> = Ours

export type Checked = [
  Fits<ChatCompletions.Message, OpenAI.ChatCompletionMessageParam>,
  Fits<Responses.Item, OpenAI.Responses.ResponseInputItem>,
  Fits<Responses.FunctionTool, OpenAI.Responses.FunctionTool>,
  Fits<Messages.Message, Anthropic.MessageParam>,
  Fits<Messages.Thinking, Anthropic.ThinkingConfigParam>,
]
