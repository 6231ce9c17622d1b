import { split } from '../util/text.ts'

/** A row holds 2 MB, and a UTF-16 unit takes up to three bytes. */
const ROW_CHARS = 600_000

/** Cuts text into pieces that each fit a row. */
export function splitIntoRows(text: string): string[] {
  return split(text, ROW_CHARS)
}
