import type { ContentPart, UserMessage } from '@ag-ui/core'
import type { Draft } from './types.ts'

/** Whether there is nothing to send. */
export const isBlank = ({ text, images }: Draft) => !text.trim() && images.length === 0

/** Whether two drafts would make the same message. */
export function isSameDraft(one: Draft, other: Draft): boolean {
  return one.text === other.text && JSON.stringify(one.images) === JSON.stringify(other.images)
}

/** One draft after another, on a new line. */
export function joinDrafts(first: Draft, second: Draft): Draft {
  return {
    text: [first.text, second.text].filter(Boolean).join('\n'),
    images: [...first.images, ...second.images],
  }
}

/** Takes a message out of a draft. Only whole lines match, so a word that the user changed stays. */
export function withoutMessage(draft: Draft, { text, images }: Draft): Draft {
  return {
    text: text ? `\n${draft.text}\n`.replace(`\n${text}\n`, '\n').slice(1, -1) : draft.text,
    images: draft.images.filter((image) => !images.includes(image)),
  }
}

/** The message that a draft is sent as. */
export function toUserMessage(id: string, { text, images }: Draft): UserMessage {
  const parts = [...(text ? [{ type: 'text' as const, text }] : []), ...images]
  return { id, role: 'user', content: images.length > 0 ? parts : text }
}

/** The text of a message or a tool result, without its media. */
export function textOf(content: string | ContentPart[] = ''): string {
  if (typeof content === 'string') return content
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n')
}
