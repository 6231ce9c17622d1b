import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { decodeText, readAttachment } from '../../src/ui/attachments.ts'

const read = (name, bytes, type = '', others = []) =>
  readAttachment(new File([bytes], name, { type }), others)
const textIn = ({ source }) => Buffer.from(source.value, 'base64').toString()
const SHEET = 'Name;Preis\r\n"Müller; Söhne";12,50 €\r\n'

test.each([
  ['UTF-8 with a byte order mark', Buffer.from(`\ufeff${SHEET}`)],
  ['UTF-16', Buffer.from(`\ufeff${SHEET}`, 'utf16le')],
  ['Windows-1252', Buffer.from(SHEET.replace('€', '\x80'), 'latin1')],
])('a CSV that a spreadsheet saved as %s is sent as UTF-8', async (_, bytes) => {
  const part = await read('Preise.CSV', bytes, 'application/vnd.ms-excel')
  expect(part).toMatchObject({
    source: { mimeType: 'text/csv' },
    metadata: { filename: 'Preise.CSV' },
  })
  expect(textIn(part)).toBe(SHEET)
})

test.each([
  ['ja-JP', [0x93, 0xfa, 0x96, 0x7b], '日本'],
  ['ru', [0xd6, 0xe5, 0xed, 0xe0], 'Цена'],
  ['pl-PL', [0xa3, 0xf3, 0x64, 0x9f], 'Łódź'],
])("a legacy encoding is the user's own: %s", (language, bytes, text) => {
  expect(decodeText(Uint8Array.from(bytes), language)).toBe(text)
})

test('any Unicode text comes through whole', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (text) => {
      const littleEndian = Buffer.from(`\ufeff${text}`, 'utf16le')
      for (const bytes of [
        Buffer.from(`\ufeff${text}`),
        littleEndian,
        Buffer.from(littleEndian).swap16(),
      ])
        expect(decodeText(bytes, 'en')).toBe(text)
    }),
    { seed: 1, numRuns: 200 },
  )
})

test.each(
  [
    ['report.docx', 'PK', 'fileKind'],
    ['constructor', 'text', 'fileKind'],
    ['renamed.csv', 'PK\x03\x04\0\0', 'badImage'],
    ['empty.txt', '', 'badImage'],
    ['renamed.pdf', '<html>', 'badImage'],
    ['long.md', 'x'.repeat(400_001), 'fileTooLarge'],
    ['scan.pdf', `%PDF-${'x'.repeat(5_500_000)}`, 'fileTooLarge'],
  ].map(([name, text, problem]) => ({ name, text, problem })),
)('$name is refused with $problem', async ({ name, text, problem }) => {
  expect(await read(name, text)).toBe(problem)
})

test('the limits are for all files of a message together', async () => {
  const text = 'x'.repeat(300_000)
  const first = await read('a.txt', text)
  expect(await read('b.txt', text, '', [first])).toBe('fileTooLarge')
  expect(await read('b.pdf', `%PDF-${text}`, '', [first])).toMatchObject({ type: 'document' })
})
