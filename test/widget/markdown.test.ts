import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { h } from 'vue'
import { renderToString } from 'vue/server-renderer'
import { createBlockLexer } from '../../src/ui/markdown/blocks.ts'
import { renderToken } from '../../src/ui/markdown/render.ts'

const codeBlock = ({ code }) => h('pre', code)
codeBlock.props = ['code', 'language']

async function toHtml(blocks) {
  const nodes = blocks.map((block) => renderToken(block, { codeBlock }))
  return (await renderToString(h('div', nodes))).replace(/^<div>|<!--.*?-->|<\/div>$/g, '')
}
const render = (text) => toHtml(createBlockLexer()(text))

const PIECES = [
  ['word', ' ', '  ', '    ', '\t', '\n', '\n', '\n\n', '\n\n', '\n\n', '\r\n', '\\', '&amp;'],
  ['# ', '- ', '* ', '1. ', '2', '> ', '---', '===', '```', '~~~', '`', '*', '**', '_', '- [x] '],
  [
    '| a | b |\n',
    '|---|--:|\n',
    '[a]',
    '[a]: https://x.test',
    '[b](',
    '![c](',
    ')',
    'https://x.test',
  ],
  ['javascript:alert(1)', '<script>', '</script>', '<img src=x>', '<!--', '-->', '<div>', '<', '>'],
].flat()
const markdown = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' })
  .map((pieces) => pieces.join(''))
const RUNS = { seed: 1, numRuns: 500 }

test('a text that is streamed renders as it does whole', async () => {
  await fc.assert(
    fc.property(markdown, fc.integer({ min: 1, max: 9 }), async (text, step) => {
      const lex = createBlockLexer()
      for (let end = 0; end < text.length; end += step) lex(text.slice(0, end))
      expect(await toHtml(lex(text))).toBe(await render(text))
    }),
    RUNS,
  )
})

test('no text yields an element that fetches or runs, or a link that does', async () => {
  const harmless = /^(p|h3|ul|ol|li|blockquote|strong|em|del|br|hr|pre|code|div|a|t[a-z]+)$/
  await fc.assert(
    fc.property(markdown, async (text) => {
      const html = await render(text)
      for (const [, tag] of html.matchAll(/<(\w+)/g)) expect(tag).toMatch(harmless)
      for (const [, href] of html.matchAll(/ href="(.*?)"/g)) expect(href).toMatch(/^(https:|\/)/)
    }),
    RUNS,
  )
})

test('finished blocks keep their identity, so they are not rendered again', () => {
  const lex = createBlockLexer()
  const before = lex('# Title\n\n- a\n- b\n\nSome text\nand mo')
  const after = lex('# Title\n\n- a\n- b\n\nSome text\nand more')
  expect(after.filter((block) => !before.includes(block))).toMatchObject([{ type: 'paragraph' }])
})

test.each([
  [
    'a &amp; b &#x41; &#66; &bogus; `&amp;`',
    '<p>a &amp; b A B &amp;bogus; <code>&amp;amp;</code></p>',
  ],
  ['one<br>two <b>x</b>', '<p>one<br>two &lt;b&gt;x&lt;/b&gt;</p>'],
  ['[x](&#106;avascript:alert(1)) [y](data:text/html,z)', '<p>x y</p>'],
  ['3. a\n4. b', '<ol start="3"><li>a</li><li>b</li></ol>'],
  ['- [x] a\n- [ ] b', '<ul><li class="bc-task">☑ a</li><li class="bc-task">☐ b</li></ul>'],
  ['5~10 and 20~30, ~~not this~~', '<p>5~10 and 20~30, <del>not this</del></p>'],
  ['a[^1]\n\n[^1]: Wikipedia', '<p>a[^1]</p><p>[^1]: Wikipedia</p>'],
  ['[^a]: /wiki\n\n[1]: Britannica', '<p>[^a]: /wiki</p><p>[1]: Britannica</p>'],
  ['[a]\n\n[a]: /b', '<p><a href="/b" target="_blank" rel="noopener noreferrer">a</a></p>'],
  ['20&deg; &euro;5 &le; &frac12; caf&eacute; &Uuml;&nbsp;', '<p>20° €5 ≤ ½ café Ü\u00a0</p>'],
])('%j', async (text, html) => {
  expect(await render(text)).toBe(html)
})

test.each(['>', '- ', '*1.', '[', '**_', '!'])('thousands of %j are still shown', async (mark) => {
  expect(await render(`${mark.repeat(3000)} end`)).toContain(' end')
})

const table = (columns, rows) => `${'|a'.repeat(columns)}|\n${'|-'.repeat(columns)}|\n${rows}`

test.each(
  Object.entries({
    'a wide table': table(1000, 'a\n'.repeat(2000)),
    'a long table of short rows': table(63, 'x\n'.repeat(9800)),
    'many padded tables': `${table(40, 'x\n'.repeat(100))}\n`.repeat(50),
    'a table in a quote': table(63, 'x\n'.repeat(250)).replace(/^(?=.)/gm, '> '),
    'a long address, used often': `${'[a] '.repeat(2000)}\n\n[a]: /${'x'.repeat(10_000)}`,
    'thousands of items': '- a\n'.repeat(5000),
    'thousands of line breaks': 'a\n'.repeat(10_000),
    'an item of thousands of lines': `- ${'a\n'.repeat(4000)}`,
    'a list of code blocks': '- ```\n  ```\n'.repeat(1500),
    'lists and lazy lines in a quote': '> - a\nb\n'.repeat(2500),
  }),
)('%s stays plain text', async (_, text) => {
  expect((await render(text)).match(/<\w+/g)).toEqual(['<p'])
})

test('a long table or a deep list that a model might write is drawn whole', async () => {
  const rows = '| row | **bold** | value | 12.5 | some text |\n'.repeat(400)
  expect((await render(table(5, rows))).match(/<td/g)).toHaveLength(2000)
  const levels = Array.from({ length: 8 }, (_, depth) => `${'  '.repeat(depth)}- A point\n`)
  expect((await render(levels.join('').repeat(100))).match(/<li/g)).toHaveLength(800)
})
