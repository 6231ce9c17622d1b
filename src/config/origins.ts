import * as z from 'zod'
import { readJson } from './json.ts'
import { listOf, parseSetting, unwrap } from './parse.ts'

const origin = z
  .string()
  .transform(unwrap)
  .transform((text) => {
    if (text === '*') return text
    const url = URL.parse(text)
    // Not `url.origin`, which is "null" for an app's own scheme, such as capacitor://localhost.
    return url?.host && !text.includes('*') ? `${url.protocol}//${url.host}` : ''
  })
  .refine(Boolean, 'expected an origin such as https://app.example.com, or * alone')

export function readOrigins(value: unknown): string[] {
  const isJson = typeof value === 'string' && unwrap(value).startsWith('[')
  const list = isJson ? readJson('ALLOWED_ORIGINS', value) : value
  const text = typeof list === 'string' ? list.replace(/["']/g, '') : list
  return parseSetting('ALLOWED_ORIGINS', listOf(origin), text ?? [])
}
