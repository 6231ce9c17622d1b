import { head } from '../../util/text.ts'
import type { MediaKind } from '../model.ts'

// The fixed words that the model reads in place of what it cannot be given.

/** Some providers refuse blank text, which would end a stored chat for good. */
export const BLANK = '(empty)'
export const NO_ANSWER = '[No answer was given.]'
export const GO_ON = '[Go on.]'
export const NO_RESULT =
  'No result: this call was stopped or cancelled. It may or may not have run, and was not repeated.'
export const REFUSED = "[Left out, as the model's provider refused it.]"

const SHORTENED = '\n[Cut: the rest is left out, as the chat is too long.]'

/** What is left of an old result at its shortest, enough to tell what came of the call. */
export const STUB_CHARS = 300

const MEDIA_NAMES: Record<MediaKind, string> = {
  image: 'An image',
  audio: 'A recording',
  video: 'A video',
  document: 'A document',
}

export function skippedNote(kind: MediaKind): string {
  return `[${MEDIA_NAMES[kind]} was attached here, which you cannot be shown.]`
}

/** Cuts a text to `maxChars`, its note included. */
export function shorten(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  // `join` copies. A slice, or a template around one, would keep the whole text in memory.
  return [head(text, maxChars - SHORTENED.length), SHORTENED].join('')
}
