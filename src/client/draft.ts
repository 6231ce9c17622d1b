import type { Draft } from './types.ts'

export const isBlank = ({ text, images }: Draft) => !text.trim() && images.length === 0

export function isSameDraft(one: Draft, other: Draft): boolean {
  return one.text === other.text && JSON.stringify(one.images) === JSON.stringify(other.images)
}

/** Clears what is being sent, if it came from the draft. */
export function takeFrom(draft: Draft, { text, images }: Draft): void {
  if (draft.text === text) draft.text = ''
  draft.images = draft.images.filter((image) => !images.includes(image))
}

/** Puts a message ahead of what the draft holds, unless it is still there. */
export function returnTo(draft: Draft, message: Draft): void {
  takeFrom(draft, message)
  draft.text = [message.text, draft.text].filter(Boolean).join('\n')
  draft.images = [...message.images, ...draft.images]
}
