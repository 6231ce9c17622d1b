import { HEADLINE_ROWS } from './headline.ts'
import { OTHER_ROWS } from './other.ts'
import { STORED_ROWS } from './stored.ts'

/** The rows by name, under the headings that they are printed with. */
export const SECTIONS = {
  'Against the peers': HEADLINE_ROWS,
  'Stored chats': STORED_ROWS,
  'Other timings': OTHER_ROWS,
}
