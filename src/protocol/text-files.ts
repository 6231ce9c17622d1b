import { attachmentKind, filenameOf, type MediaPart } from './attachments.ts'

/** A text file as the model reads it, under its name. `undefined` for any other part. */
export function textOfFile(part: MediaPart): string | undefined {
  if (attachmentKind(part) !== 'text') return undefined
  try {
    const text = new TextDecoder().decode(Uint8Array.fromBase64(part.source.value))
    return `[Attached file ${JSON.stringify(filenameOf(part) ?? 'untitled')}]\n${text}\n[End of file]`
  } catch {
    return undefined
  }
}
