import type { MarkedToken, Token, Tokens } from 'marked'
import { h, type Component, type VNodeChild } from 'vue'
import type { ChatStrings } from '../strings.ts'
import { directionOf, type Direction } from './direction.ts'
import { decodeEntities } from './entities.ts'
import type { Formula } from './formulas.ts'
import { codeOf, SAFE_LINK, type Footnote } from './lexer.ts'
import { EMPTY } from './spans.ts'

const MAX_DEPTH = 40
/** An item or a cell follows its list or table, unless it has this many words of its own. */
const OWN_DIRECTION_WORDS = 4
const ALERT = /^\[!(note|tip|important|warning|caution)\] */i

/** What a token is drawn with, and where. */
export interface Place {
  /** Shows `code` in a `language`. */
  codeBlock: Component
  /** Shows `tex`, which may be for `display`. */
  formula: Component
  strings: ChatStrings
  noteNumber(label: string): number | undefined
  /** More items or rows for this list or table. */
  sequels?: VNodeChild
  dir?: Direction
  depth?: number
  inLink?: boolean
}

type AnyToken =
  | MarkedToken
  | Formula
  | Footnote
  | { type: 'footnoteRef' | 'plain'; raw: string; label: string }

const inside = (place: Place, changes?: Partial<Place>): Place => ({
  ...place,
  sequels: undefined,
  depth: (place.depth ?? 0) + 1,
  ...changes,
})

function renderChildren(parent: { tokens?: Token[] }, place: Place, changes?: Partial<Place>) {
  const inner = inside(place, changes)
  // A line may break after any formula, which would leave its comma to begin the next.
  let punctuation = ''
  return parent.tokens?.map((child, index, all) => {
    if (punctuation) child = { ...child, text: child.raw.slice(punctuation.length) } as Token
    const next = child.type === 'math' && !child.display ? all[index + 1] : undefined
    punctuation = (next?.type === 'text' && /^[,.;:?)，。、；：）]+/.exec(next.raw)?.[0]) || ''
    const node = renderToken(child, inner)
    return punctuation ? h('span', { class: 'bc-unbroken' }, [node, punctuation]) : node
  })
}

/** The `dir` of a block, if it differs from that of the block around it. */
function turn(block: object, place: Place): { dir?: Direction } {
  const dir = directionOf(block, place.dir ? OWN_DIRECTION_WORDS : 1)
  return dir && dir !== place.dir ? { dir } : {}
}

function renderBlock(tag: string, block: { tokens?: Token[] }, place: Place, props?: object) {
  const dir = turn(block, place)
  return h(tag, { ...props, ...dir }, renderChildren(block, place, dir))
}

/** Turns tokens into Vue nodes. Nothing becomes HTML text, so nothing needs to be sanitised. */
export function renderToken(token: Token, place: Place): VNodeChild {
  const node = token as AnyToken
  if ((place.depth ?? 0) > MAX_DEPTH) return node.raw

  switch (node.type) {
    case 'paragraph':
      return renderBlock('p', node, place)
    case 'heading':
      // Whatever its size, it ranks below the chat's own title in the page's outline.
      return node.text ? renderBlock('h3', node, place, { 'data-depth': node.depth }) : null
    case 'blockquote':
      return renderAlert(node, place) ?? renderBlock('blockquote', node, place)
    case 'strong':
    case 'em':
    case 'del':
      return h(node.type, renderChildren(node, place))
    case 'br':
    case 'hr':
      return h(node.type)
    case 'list': {
      const dir = turn(node, place)
      const items = [...renderRows(node, inside(place, dir)), place.sequels]
      return node.ordered ? h('ol', { start: node.start, ...dir }, items) : h('ul', dir, items)
    }
    case 'checkbox':
      return node.checked ? '☑ ' : '☐ '
    case 'table': {
      const dir = turn(node, place)
      const inner = inside(place, dir)
      const head = h('thead', renderRow('th', node.header, inner))
      const body = h('tbody', [...renderRows(node, inner), place.sequels])
      return h('div', { class: 'bc-table', tabindex: 0, ...dir }, h('table', [head, body]))
    }
    case 'code': {
      const language = node.lang?.split(' ')[0]
      const code = codeOf(node)
      if (language === 'math') return h(place.formula, { tex: code, display: true })
      return h(place.codeBlock, { code, language })
    }
    case 'math':
      return h(place.formula, { tex: node.tex, display: node.display })
    case 'codespan':
      return h('code', node.text)
    case 'footnote':
      return renderFootnote(node, place)
    case 'footnoteRef': {
      const number = place.noteNumber(node.label)
      if (number === undefined) return node.raw
      return h('sup', place.inLink ? number : noteButton('ref', node.label, number))
    }
    // An image is only linked to: fetching it would tell its host whatever the address holds.
    case 'image':
    case 'link': {
      const isBare = 'autolink' in node && node.autolink
      const href = isBare ? node.href : decodeEntities(node.href)
      const label = isBare
        ? node.text
        : node.text
          ? renderChildren(node, place, { inLink: true })
          : href
      if (place.inLink || !SAFE_LINK.test(href)) return label
      const dir = isBare ? 'ltr' : undefined
      return h('a', { href, target: '_blank', rel: 'noopener noreferrer', dir }, label)
    }
    case 'text':
      return renderChildren(node, place) ?? decodeEntities(node.text)
    case 'escape':
      return node.text
    case 'html':
      // The only way to break a line in a table cell.
      return /^<br ?\/?>$/i.test(node.raw) ? h('br') : node.raw
    case 'plain':
      return h('p', { class: 'bc-plain', ...turn(node, place) }, node.raw.replace(EMPTY, '').trim())
    default:
      return null
  }
}

/** The items of a list, or the rows of a table. */
export function renderRows(token: Token, place: Place): VNodeChild[] {
  const block = token as Tokens.List | Tokens.Table
  if (block.type === 'table') return block.rows.map((cells) => renderRow('td', cells, place))

  const numbers = block.items.map(({ raw }) => Number.parseInt(raw))
  // "1. 1. 1." asks to be counted. Any other numbers, as of a countdown or a tie, stay as written.
  const isCounted = numbers.every((number) => number === numbers[0])
  return block.items.map((item, index) => {
    const skips =
      block.ordered && !isCounted && index > 0 && numbers[index] !== Number(numbers[index - 1]) + 1
    // The rest of an item that was cut in two has no marker of its own.
    const isRest = item.text.startsWith(EMPTY)
    const props = {
      ...(skips && { value: numbers[index] }),
      ...((isRest || item.task) && { class: isRest ? 'bc-rest' : 'bc-task' }),
    }
    return renderBlock('li', item, place, props)
  })
}

function renderRow(tag: 'th' | 'td', cells: Tokens.TableCell[], place: Place) {
  const renderCell = (cell: Tokens.TableCell) => {
    // A sentence gets room for a few words a line, and anything shorter stays on one line.
    const length = cell.tokens.reduce((sum, { raw }) => sum + raw.length, 0)
    const width = length > 60 ? 'long' : length > 22 ? 'medium' : undefined
    // An empty header names nothing.
    return renderBlock(cell.text ? tag : 'td', cell, place, {
      'data-align': cell.align,
      'data-width': width,
    })
  }
  return h('tr', cells.map(renderCell))
}

/** A quote that begins with a mark such as `[!WARNING]`. */
function renderAlert({ tokens: [first, ...rest] }: Tokens.Blockquote, place: Place) {
  const [opening, ...inline] = (first?.type === 'paragraph' && first.tokens) || []
  const [mark, name] = (opening?.type === 'text' && ALERT.exec(opening.raw)) || []
  if (!mark || !name || !opening) return
  const kind = name.toLowerCase() as 'note' | 'tip' | 'important' | 'warning' | 'caution'
  const text = opening.raw.slice(mark.length)
  if (text) inline.unshift({ type: 'text', raw: text, text })
  else if (inline[0]?.type === 'br') inline.shift()
  const body = {
    tokens: inline.length > 0 ? [{ ...first, tokens: inline } as Token, ...rest] : rest,
  }
  const dir = turn(body, place)
  return h('div', { class: 'bc-alert', role: 'note', 'data-kind': kind, ...dir }, [
    h('strong', place.strings[kind]),
    renderChildren(body, place, dir),
  ])
}

function renderFootnote(note: Footnote, place: Place) {
  const dir = turn(note, place)
  return h('div', { class: 'bc-footnote', ...dir }, [
    noteButton('note', note.label, place.noteNumber(note.label)),
    h('div', renderChildren(note, place, dir)),
  ])
}

/** Goes from a ref to its note, or back. A link would change the page's address. */
function noteButton(end: 'ref' | 'note', label: string, number?: number) {
  function onClick({ currentTarget }: Event) {
    const answer = (currentTarget as Element).closest('.bc-markdown')
    const other = `[data-${end === 'ref' ? 'note' : 'ref'}="${label}"]`
    answer?.querySelector<HTMLElement>(other)?.focus()
  }
  return h('button', { type: 'button', [`data-${end}`]: label, onClick }, number)
}
