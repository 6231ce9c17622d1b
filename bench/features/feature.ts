import type { Api } from '../workload.ts'
import type { Service } from './service.ts'

/** One row of the table. It is timed at `size`, and at ten times that. */
export interface Feature {
  /** `N` stands for the size. */
  title: string
  size: number
  /** The model's format, if it is not chat completions. */
  api?: Api
  /** Sets the scene, untimed. What it returns is timed, checks its own result, and can be repeated. */
  prepare(size: number, service: Service): Job | Promise<Job>
}

export type Job = () => unknown

/** A text of this length. */
export const prose = (length: number) =>
  'The ticket is open, and "waits" for a reply.\n'.repeat(length / 45 + 1).slice(0, length)

/** A part of a user's message. */
export function attachment(type: string, mimeType: string, bytes: Buffer) {
  return { type, source: { type: 'data', mimeType, value: bytes.toString('base64') } }
}
