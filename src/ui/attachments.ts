import { toBase64 } from '../client/media.ts'
import type { Attachment } from '../client/types.ts'
import { readImage } from './images.ts'

/** With base64's third on top, this fits a request of the default `bodyBytes`. */
const MAX_BYTES_IN_ALL = 5_500_000
/** This leaves room in the default `historyChars` for the message itself. */
const MAX_TEXT_BYTES_IN_ALL = 400_000

/** By extension, since Windows calls a CSV an Excel file, and has no type for Markdown. */
const TEXT_TYPES: Record<string, string> = {
  csv: 'text/csv',
  tsv: 'text/tab-separated-values',
  md: 'text/markdown',
  markdown: 'text/markdown',
  json: 'application/json',
  ...Object.fromEntries(
    'txt log xml yaml yml jsonl'.split(' ').map((name) => [name, 'text/plain']),
  ),
}

/** What Windows saves text in when it is not told to use Unicode, by the user's language. */
const LEGACY_ENCODINGS: [RegExp, string][] = [
  [/^ja/, 'shift_jis'],
  [/^zh-(tw|hk|hant)/i, 'big5'],
  [/^zh/, 'gbk'],
  [/^ko/, 'euc-kr'],
  [/^(ru|uk|be|bg)/, 'windows-1251'],
  [/^(pl|cs|sk|hu|ro|hr|sl)/, 'windows-1250'],
  [/^el/, 'windows-1253'],
  [/^tr/, 'windows-1254'],
  [/^he/, 'windows-1255'],
  [/^(ar|fa)/, 'windows-1256'],
  [/^th/, 'windows-874'],
]

/** Why a file cannot be attached, as the name of the words that say so. */
export type FileProblem = 'badImage' | 'fileKind' | 'fileTooLarge'

/**
 * Reads an image, a PDF or a text file for a message. Rejects if it is damaged.
 *
 * @param others What the message has already, as the limits are for all of it together.
 */
export async function readAttachment(
  file: File,
  others: Attachment[],
): Promise<Attachment | FileProblem> {
  const attachment = await read(file)
  if (typeof attachment === 'string') return attachment
  const all = [...others, attachment]
  const texts = all.filter(
    ({ type, source }) => type === 'document' && source.mimeType !== 'application/pdf',
  )
  const fits = bytesOf(all) <= MAX_BYTES_IN_ALL && bytesOf(texts) <= MAX_TEXT_BYTES_IN_ALL
  return fits ? attachment : 'fileTooLarge'
}

const bytesOf = (parts: Attachment[]) =>
  parts.reduce((sum, { source }) => sum + source.value.length * 0.75, 0)

async function read(file: File): Promise<Attachment | FileProblem> {
  if (file.type.startsWith('image/')) return readImage(file)
  const extension = file.name.split('.').at(-1)?.toLowerCase() ?? ''
  const isPdf = extension === 'pdf' || file.type === 'application/pdf'
  const textType = Object.hasOwn(TEXT_TYPES, extension)
    ? TEXT_TYPES[extension]
    : file.type.startsWith('text/') && 'text/plain'
  const mimeType = isPdf ? 'application/pdf' : textType
  if (!mimeType) return 'fileKind'
  if (file.size > MAX_BYTES_IN_ALL) return 'fileTooLarge'

  const bytes = new Uint8Array(await file.arrayBuffer())
  const text = decodeText(isPdf ? bytes.subarray(0, 1024) : bytes)
  // A workbook that was merely renamed to .csv has NUL bytes, which no text does.
  if (isPdf ? !text.includes('%PDF-') : !text.trim() || text.includes('\0')) return 'badImage'
  const value = toBase64(isPdf ? bytes : new TextEncoder().encode(text))
  return {
    type: 'document',
    source: { type: 'data', mimeType, value },
    metadata: { filename: file.name },
  }
}

/** Spreadsheets save text as UTF-8 or UTF-16 with a byte order mark, or in a legacy encoding. */
export function decodeText(bytes: Uint8Array, language = navigator.language): string {
  const [first, second] = bytes
  if (first === 0xff && second === 0xfe) return new TextDecoder('utf-16le').decode(bytes)
  if (first === 0xfe && second === 0xff) return new TextDecoder('utf-16be').decode(bytes)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    const encoding = LEGACY_ENCODINGS.find(([languages]) => languages.test(language))?.[1]
    return new TextDecoder(encoding ?? 'windows-1252').decode(bytes)
  }
}
