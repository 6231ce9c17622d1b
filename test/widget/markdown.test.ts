import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { h } from 'vue'
import { renderToString } from 'vue/server-renderer'
import { MarkdownDocument } from '../../src/ui/markdown/document.ts'
import { highlight } from '../../src/ui/markdown/highlight.ts'
import { createPartView } from '../../src/ui/markdown/part-view.ts'
import { defaultStrings } from '../../src/ui/strings.ts'

const codeBlock = ({ code }) => h('pre', code)
codeBlock.props = ['code', 'language']
const formula = ({ tex, display }) => h(display ? 'display' : 'math', tex)
formula.props = ['tex', 'display']

function parse(text, { streaming = false, markdown = new MarkdownDocument() } = {}) {
  markdown.update(text, streaming)
  while (markdown.step());
  return markdown
}

async function toHtml(markdown) {
  const view = createPartView(markdown, () => ({ codeBlock, formula, strings: defaultStrings }))
  const parts = markdown.parts.map((part) => h(view, { part }))
  const html = await renderToString(h('div', parts))
  return html.replace(/^<div>|<!--.*?-->|<\/div>$| dir="ltr"| target="_blank" rel=".*?"/g, '')
}
const render = (text, options) => toHtml(parse(text, options))
const inline = async (text, options) => (await render(text, options)).replace(/^<p>|<\/p>$/g, '')
const textOf = (html) => html.replace(/<.*?>/g, '')
const count = (html, tag) => html.split(new RegExp(`<${tag}\\b`)).length - 1

const PIECES = [
  ['word', ' ', '  ', '    ', '\t', '\n', '\n', '\n\n', '\n\n', '\n\n', '\r\n', '\\', '&amp;'],
  ['# ', '- ', '* ', '1. ', '2', '> ', '---', '===', '```', '~~~', '`', '*', '**', '_', '- [x] '],
  ['| a | b |\n', '|---|--:|\n', '[a]', '[a]: https://x.test\n', '[b](', '![c](', ')'],
  ['https://x.test', '$', '$$', '\\(', '\\)', '\\[', '\\]', '[^1]', '[^1]: ', '[!NOTE]', '注意：'],
  ['javascript:alert(1)', '<script>', '</script>', '<img src=x>', '<!--', '-->', '<div>', '<', '>'],
].flat()
const anyText = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' })
  .map((pieces) => pieces.join(''))
const RUNS = { seed: 1, numRuns: 500 }

test('a text that is streamed renders as it does whole', async () => {
  await fc.assert(
    fc.property(anyText, fc.integer({ min: 1, max: 9 }), async (text, step) => {
      const markdown = new MarkdownDocument()
      for (let end = 0; end < text.length; end += step)
        parse(text.slice(0, end), { streaming: true, markdown })
      expect(await render(text, { markdown })).toBe(await render(text))
    }),
    RUNS,
  )
})

test('no text yields an element that fetches or runs, a link that does, or a placeholder', async () => {
  const harmless =
    /^(p|h3|[uo]l|li|blockquote|strong|em|del|br|hr|pre|code|div|a|t[a-z]+|sup|button|math|display)$/
  await fc.assert(
    fc.property(anyText, fc.boolean(), async (text, streaming) => {
      const html = await render(text, { streaming })
      for (const [, tag] of html.matchAll(/<(\w+)/g)) expect(tag).toMatch(harmless)
      for (const [, href] of html.matchAll(/ href="(.*?)"/g)) expect(href).toMatch(/^(https:|\/)/)
      expect(html).not.toMatch(/[\ufdd0-\ufdef]/)
    }),
    RUNS,
  )
})

test('finished blocks are not parsed again', () => {
  const text = '# Title\n\n- a\n- b\n\nSome text\nand mo'
  const markdown = parse(text, { streaming: true })
  const before = markdown.parts.flatMap(({ blocks }) => blocks)
  const after = parse(`${text}re`, { streaming: true, markdown }).parts.flatMap((p) => p.blocks)
  expect(after.filter((block) => !before.includes(block))).toMatchObject([{ type: 'paragraph' }])
})

test('a text that is replaced leaves nothing behind', async () => {
  const markdown = parse('One\n\n[a]: /b\n\nTwo\n')
  expect(await inline('[a]', { markdown })).toBe('[a]')
})

test.each([
  [
    'a &amp; b &#x41; &#66; &bogus; `&amp;` &#38;lt;',
    '<p>a &amp; b A B &amp;bogus; <code>&amp;amp;</code> &amp;lt;</p>',
  ],
  ['one<br>two <b>x</b>', '<p>one<br>two &lt;b&gt;x&lt;/b&gt;</p>'],
  ['<div>\n**a**', '<p>&lt;div&gt;<br><strong>a</strong></p>'],
  ['[x](&#106;avascript:alert(1)) [y](data:text/html,z)', '<p>x y</p>'],
  ['3. a\n4. b', '<ol start="3"><li>a</li><li>b</li></ol>'],
  ['1. a\n1. b', '<ol start="1"><li>a</li><li>b</li></ol>'],
  ['1. a\n1. b\n3. c', '<ol start="1"><li>a</li><li value="1">b</li><li value="3">c</li></ol>'],
  ['- [x] a\n- [ ] b', '<ul><li class="bc-task">☑ a</li><li class="bc-task">☐ b</li></ul>'],
  ['5~10 and 20~30, ~~not this~~', '<p>5~10 and 20~30, <del>not this</del></p>'],
  ['120\n+ 30\n= 150', '<p>120<br>+ 30<br>= 150</p>'],
  ['[1]: Britannica', '<p>[1]: Britannica</p>'],
  ['[a]\n\n[a]: /b', '<p><a href="/b">a</a></p>'],
  ['20&deg; &euro;5 &le; &frac12; caf&eacute; &Uuml;&nbsp;', '<p>20° €5 ≤ ½ café Ü\u00a0</p>'],
  ['```\n| `a|b` | $x|y$ 2*3*4\n```', '<pre>| `a|b` | $x|y$ 2*3*4</pre>'],
])('%j', async (text, html) => {
  expect(await render(text)).toBe(html)
})

describe('what is not Markdown stays as written', () => {
  test.each([
    '12*250 + 3*400',
    'a*b*c and qty*price + tax*rate',
    '(a+b)*c - (d+e)*f',
    '2*(3+4)*5, 50%*2*x, 3*-2 + 4*-1, 2*.5*.5',
    '$12*3 + $4*5 = 3*$12 + 5*$4',
    '2**10 + 3**2, x**2 + y**2, a**b + c**d',
    '2 * 3 * 4',
    '|x|*2 + |y|*3, 5!*3 + 4!*2, {a}*{b}*c',
    '3 *4 + 5* 6, a *b + c*d',
    '$$100 and $$200',
    '单价*2 + 运费*3',
    '长*宽*高 = 24',
    'SELECT COUNT(*), SUM(a*b) WHERE COUNT(*) = 1',
    'src/*.js, lib/*.ts and **/*.md, docs/**/*.md',
    '4242****1234 or 5555****4444, j***@x.y and k***@y.z',
    '__init__.py, __name__ and snake_case_name',
    '$5 to $10',
    '$5, i.e. price=5$',
    '$1,200.50 (unit_price=1200$)',
    '__init__方法 and _姓名_年龄',
    '$5-$10, $5/$10, $1,000–$2,000 and US$5 or CA$6',
    '5$ or 10$, 5$/10$',
    '$5 (in US$), 售价$5，运费$，',
    '$HOME/$USER, $a,$b and ${x}${y}',
    'Luigi ($$) or Mario ($$), $$ to $$$, $$ or $$',
    'Match [^abc] or [^a-z].',
  ])('%s', async (text) => {
    expect(await inline(text)).toBe(text)
  })

  test('whatever the sum', async () => {
    const operand = fc.constantFrom('12', '0.5', 'x', 'qty', '(a+1)', '$40', '7%', 'n2')
    const term = fc.tuple(operand, fc.constantFrom('*', '*', ' * ', ' + ', '/', '-', ', '))
    await fc.assert(
      fc.property(fc.array(term, { maxLength: 8 }), async (terms) => {
        const sum = `Sum: ${terms.flat().join('')}3`
        expect(await inline(sum)).toBe(sum)
        expect(await inline(`**${sum}**`)).toBe(`<strong>${sum}</strong>`)
      }),
      RUNS,
    )
  })
})

test.each([
  [
    '*a*, **b**, ***c***, _d_, __e__',
    '<em>a</em>, <strong>b</strong>, <em><strong>c</strong></em>, <em>d</em>, <strong>e</strong>',
  ],
  ['**a *b* c** *d **e***', '<strong>a <em>b</em> c</strong> <em>d <strong>e</strong></em>'],
  [
    '**A**pple un**believ**able **5**x',
    '<strong>A</strong>pple un<strong>believ</strong>able <strong>5</strong>x',
  ],
  ['*12*3 = 36* and **.env**', '<em>12*3 = 36</em> and <strong>.env</strong>'],
  ['**Total:**$5', '<strong>Total:</strong>$5'],
  ['**注意：**请先保存', '<strong>注意：</strong>请先保存'],
  ['__注意：__请先，__重点__内容', '<strong>注意：</strong>请先，<strong>重点</strong>内容'],
  ['这是**“重点”**内容，*很*好', '这是<strong>“重点”</strong>内容，<em>很</em>好'],
  ['共**3**件，~~（旧）~~的', '共<strong>3</strong>件，<del>（旧）</del>的'],
  [
    '**설정(Settings)**을 **`a`**를',
    '<strong>설정(Settings)</strong>을 <strong><code>a</code></strong>를',
  ],
  ['これは**「重要」**です', 'これは<strong>「重要」</strong>です'],
])('emphasis in %s', async (text, html) => {
  expect(await inline(text)).toBe(html)
})

test.each([
  ['https://app.example/r/7，然后提交', 'https://app.example/r/7'],
  ['打开https://app.example/r/7然后提交', 'https://app.example/r/7'],
  ['（https://app.example/a?b=1）。', 'https://app.example/a?b=1'],
  ['https://app.example/7을 여세요', 'https://app.example/7'],
  ['https://app.example/7، ثم', 'https://app.example/7'],
  ['**https://app.example/a_b_c.**', 'https://app.example/a_b_c'],
  ['https://app.example/文档/2号。好', 'https://app.example/文档/2号'],
  ['https://zh.wikipedia.org/wiki/2008年 好', 'https://zh.wikipedia.org/wiki/2008年'],
  ['https://app.example/?$top=1&$skip=2*3*4', 'https://app.example/?$top=1&amp;$skip=2*3*4'],
  ['[a](/x/$a$/2*3*4)', '/x/$a$/2*3*4'],
])('the link in %s', async (text, href) => {
  expect(/href="(.*?)"/.exec(await render(text))[1]).toBe(href)
})

describe('math', () => {
  test.each([
    ['\\( a*b*c \\)', '<p><math>a*b*c</math></p>'],
    [
      '$x_1$ and $y_2$, the $n$th',
      '<p><math>x_1</math> and <span class="bc-unbroken"><math>y_2</math>,</span> the <math>n</math>th</p>',
    ],
    ['$2 sin x = 1 + rate_n^2$', '<p><math>2 sin x = 1 + rate_n^2</math></p>'],
    ['$1 + rate = 1.05$', '<p><math>1 + rate = 1.05</math></p>'],
    ['$2x + 1$ costs $5', '<p><math>2x + 1</math> costs $5</p>'],
    ['**\\(a^*\\)**s', '<p><strong><math>a^*</math></strong>s</p>'],
    ['$ x^2 $ or $ 5', '<p><math>x^2</math> or $ 5</p>'],
    ['\\[[a](/b_c)\\]', '<p>[<a href="/b_c">a</a>]</p>'],
    ['设$x$为', '<p>设<math>x</math>为</p>'],
    ['\\[ a \\\\ b \\]', '<display>a \\\\ b</display>'],
    ['So $$x$$ holds', '<p>So <display>x</display> holds</p>'],
    [
      'Then:\n$$\na\n- b\n=\n\nc\n$$\nDone',
      '<p>Then:</p><display>a\n- b\n=\n\nc</display><p>Done</p>',
    ],
    ['Then: \\[\na\n+ b\n\\]', '<p>Then: </p><display>a\n+ b</display>'],
    ['- So\n  \\[\n  a\n  - b\n  \\]', '<ul><li>So<display>a\n- b</display></li></ul>'],
    ['> $$\n> a\n> $$', '<blockquote><display>a</display></blockquote>'],
    ['\\begin{align}a\\end{align}', '<display>\\begin{align}a\\end{align}</display>'],
    ['```math\nx\n```', '<display>x</display>'],
    ['`$x$` and \\$y\\$, \\[1\\]', '<p><code>$x$</code> and $y$, [1]</p>'],
  ])('%j', async (text, html) => {
    expect(await render(text)).toBe(html)
  })
})

test('a table loses nothing to a pipe in code or math, or to a cell too many', async () => {
  const html = await render('| $P(A|B)$ | b |\n|-|-|\n| `x|y` | `x\\|y` |\n| $5 | 6$ | 7 |')
  expect([...html.matchAll(/<t[hd]\b.*?>(.*?)<\/t[hd]>/g)].map(([, cell]) => cell)).toEqual([
    '<math>P(A|B)</math>',
    'b',
    '<code>x|y</code>',
    '<code>x|y</code>',
    '$5',
    '6$ | 7',
  ])
})

test('footnotes are numbered, and keep their text', async () => {
  const html = await render('a[^1] b[^who]\n\n[^1]: /wiki\n[^who]: A **book**\n    More')
  expect(html.replace(/<\/?(div|p|button).*?>/g, '')).toBe(
    'a<sup>1</sup> b<sup>2</sup>1/wiki2A <strong>book</strong><br>More',
  )
})

test.each([
  '> [!WARNING]\n> Save *first*',
  '> [!warning] Save *first*',
  '> [!WARNING]\n>\n> Save *first*',
])('the alert %j', async (text) => {
  expect(await render(text)).toMatch(
    /^<div[^>]*warning"><strong>Warning<\/strong><p>Save <em>first<\/em><\/p><\/div>$/,
  )
})

test.each([
  ['English.\n\nAcme هي شركة رائدة', ['p']],
  ['Google Cloud Platform היא שירות ענן', ['p']],
  ['`npm run build now` שגיאה', ['p']],
  ['The word سلام means peace', []],
  ['- PostgreSQL\n- قاعدة بيانات أخرى', ['ul']],
  ['- One item that is in plain English words\n- هذا البند مكتوب باللغة العربية', ['li']],
  ['| ID | الاسم |\n|-|-|\n| 1 | أحمد |', ['div']],
])('what runs right to left in %j', async (text, tags) => {
  const found = (await render(text)).matchAll(/<(\w+)[^>]* dir="rtl"/g)
  expect([...found].map(([, tag]) => tag)).toEqual(tags)
})

describe('while it streams', () => {
  const ANSWER = `## The **plan**

Some **bold**, *italic*, ***both***, ~~gone~~, \`code\` and a [link](https://x.test/a_(b)).[^1]
**注意：**请先 \\( a^2 \\), $x_1$ &amp; more.<br>Next[^who]

> [!WARNING]
> Careful with **[this](/a)**

1. One
   - [x] Two **and _three_**

| Name | Value |
| ---- | ----: |
| **One** | \`1\` |

$$
\\frac{a}{b}
- c

= d
$$

\\[ x \\]

\`\`\`ts
const a
\`\`\`

---

[^1]: A note
[^who]: Another
`
  test('no mark ever shows', async () => {
    const markdown = new MarkdownDocument()
    for (let end = 0; end <= ANSWER.length; end++) {
      const html = await render(ANSWER.slice(0, end), { streaming: true, markdown })
      const shown = textOf(html.replace(/<(math|display)>.*?<\/\1>/gs, ''))
      expect(shown, ANSWER.slice(0, end)).not.toMatch(/[*_~`[\]|$\\#^!-]|&lt;|&amp;\w|x\.test/)
    }
  })

  test.each([
    ['Some **bo', 'Some <strong>bo</strong>'],
    ['See [the do', 'See the do'],
    ['See [the docs](https://x.te', 'See the docs'],
    ['Run `npm i', 'Run <code>npm i</code>'],
    ['It is $5 and ris', 'It is $5 and ris'],
    ['So 12*250 + 3*4', 'So 12*250 + 3*4'],
    ['Use $HOME for', 'Use $HOME for'],
    ['So\n```math\n\\frac{', 'So'],
    ['42', '42'],
  ])('%j shows as %j', async (text, html) => {
    expect(await inline(text, { streaming: true })).toBe(html)
  })

  test('what was held back shows once the text ends', async () => {
    const markdown = parse('See [^x] and **this \\(x', { streaming: true })
    expect(await inline('See [^x] and **this \\(x', { markdown })).toBe('See [^x] and **this (x')
  })
})

const table = (columns, rows) => `${'|a'.repeat(columns)}|\n${'|-'.repeat(columns)}|\n${rows}`

describe('a huge block', () => {
  const lines = (length, line) => Array.from({ length }, (_, index) => line(index + 1)).join('')

  test('is one table', async () => {
    const html = await render(
      table(5, '| row | **bold** | value | 12.5 | some text |\n'.repeat(400)),
    )
    expect(['table', 'th', 'td', 'strong'].map((tag) => count(html, tag))).toEqual([
      1, 5, 2000, 400,
    ])
  })

  test('is one list, however deep', async () => {
    const html = await render(lines(1600, (n) => `${n}. A point\n`))
    expect([count(html, 'ol'), count(html, 'li'), html.includes('value')]).toEqual([1, 1600, false])
    const levels = lines(8, (depth) => `${'  '.repeat(depth - 1)}- A point\n`)
    expect(count(await render(levels.repeat(100)), 'li')).toBe(800)
    const nested = await render(`1. Top\n${lines(900, (n) => `   - Item ${n}\n`)}2. Last`)
    expect([count(nested, 'ol'), textOf(nested).match(/Item \d+/g).length]).toEqual([1, 900])
  })

  test('is one block of code, in a list too', async () => {
    const code = lines(2000, (n) => `  *a* ${n}\n\n`).trimEnd()
    expect(await render(`Before\n\`\`\`\n${code}\n\`\`\`\nAfter`)).toBe(
      `<p>Before</p><pre>${code}</pre><p>After</p>`,
    )
    const html = await render(`1. Run\n${`\`\`\`\n${code}\n\`\`\``.replace(/^/gm, '   ')}\n2. Done`)
    expect(html).toContain(`<pre>${code}</pre>`)
    expect(html).toMatch(/<ol start="2"><li>Done/)
  })

  test('may use what a far-off line defines', async () => {
    const html = await render(`[a][^n]\n\n${'Filler.\n\n'.repeat(900)}[a]: /b\n\n[^n]: Note`)
    expect(html).toMatch(/^<p><a href="\/b">a<\/a><sup>/)
  })

  const HOSTILE = {
    'a wide table': table(1000, 'a\n'.repeat(2000)),
    'a long table of short rows': table(63, 'x\n'.repeat(9800)),
    'many padded tables': `${table(40, 'x\n'.repeat(100))}\n`.repeat(50),
    'a table in a quote': table(63, 'x\n'.repeat(250)).replace(/^(?=.)/gm, '> '),
    'a long address, used often': `${'[a] '.repeat(2000)}\n\n[a]: /${'x'.repeat(10_000)}`,
    'thousands of line breaks': 'a\n'.repeat(10_000),
    'an item of thousands of lines': `- ${'a\n'.repeat(4000)}`,
    'a list of code blocks': '- ```\n  ```\n'.repeat(1500),
    'lists and lazy lines in a quote': '> - a\nb\n'.repeat(2500),
    ...Object.fromEntries(
      ['>', '- ', '*1.', '[', '**_', '!', '$', '\\(', '`a``', ' '].map((mark) => [
        `thousands of "${mark}"`,
        mark.repeat(9000),
      ]),
    ),
  }
  test.each(Object.entries(HOSTILE))('%s is parsed in small steps, and shown', async (_, text) => {
    const markdown = parse(`${text}\n\nThe end`)
    for (const { segment } of markdown.parts) expect(segment.markdown.length).toBeLessThan(9000)
    const html = await toHtml(markdown)
    expect(html).toContain('The end')
    expect(html.length).toBeLessThan(15 * text.length)
  })
})

test('highlighting colours code, and never changes it', () => {
  expect(highlight('def f(): # "x"', 'py').filter(({ kind }) => kind)).toEqual([
    { text: 'def', kind: 'keyword' },
    { text: '# "x"', kind: 'comment' },
  ])
  const language = fc.constantFrom('js', 'tsx', 'html', 'sh', 'sql', 'yaml', 'diff', 'unknown')
  fc.assert(
    fc.property(anyText, language, (code, name) => {
      expect(highlight(code, name).reduce((all, { text }) => all + text, '')).toBe(code)
    }),
    RUNS,
  )
})
