import type { MarkedToken, Token, Tokens } from 'marked'
import { h, type Component, type VNodeChild } from 'vue'
import { decodeEntities } from './entities.ts'
import { SAFE_LINK } from './lexer.ts'

const MAX_DEPTH = 40

interface Place {
  /** Shows a block of code, given `code` and `language`. */
  codeBlock: Component
  depth?: number
  inLink?: boolean
}

/** Turns tokens into Vue nodes. Nothing becomes HTML text, so nothing needs to be sanitised. */
export function renderToken(token: Token, place: Place): VNodeChild {
  const node = token as MarkedToken
  const { depth = 0 } = place
  if (depth > MAX_DEPTH) return node.raw
  const inner = (parent: { tokens?: Token[] }, inLink = place.inLink) =>
    parent.tokens?.map((child) => renderToken(child, { ...place, depth: depth + 1, inLink }))
  const row = (tag: string, cells: Tokens.TableCell[]) =>
    h(
      'tr',
      cells.map((cell) => h(tag, { 'data-align': cell.align }, inner(cell))),
    )

  switch (node.type) {
    case 'paragraph':
      return h('p', inner(node))
    case 'heading':
      // Whatever its size, it ranks below the chat's own title in the page's outline.
      return h('h3', { 'data-depth': node.depth }, inner(node))
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
      return h(node.type, inner(node))
    case 'br':
    case 'hr':
      return h(node.type)
    case 'list': {
      const items = node.items.map((item) =>
        h('li', item.task ? { class: 'bc-task' } : null, inner(item)),
      )
      return node.ordered ? h('ol', { start: node.start }, items) : h('ul', items)
    }
    case 'checkbox':
      return node.checked ? '☑ ' : '☐ '
    case 'table':
      return h('div', { class: 'bc-table', tabindex: 0 }, [
        h('table', [
          h('thead', row('th', node.header)),
          h(
            'tbody',
            node.rows.map((cells) => row('td', cells)),
          ),
        ]),
      ])
    case 'code':
      return h(place.codeBlock, { code: node.text, language: node.lang?.split(' ')[0] })
    case 'codespan':
      return h('code', node.text)
    // An image is only linked to: fetching it would tell its host whatever the address holds.
    case 'image':
    case 'link': {
      const href = 'autolink' in node && node.autolink ? node.href : decodeEntities(node.href)
      const label = node.text ? inner(node, true) : href
      if (place.inLink || !SAFE_LINK.test(href)) return label
      return h('a', { href, target: '_blank', rel: 'noopener noreferrer' }, label)
    }
    case 'text':
      return inner(node) ?? decodeEntities(node.text)
    case 'escape':
      return node.text
    case 'html':
      // The only way to break a line in a table cell.
      if (/^<br ?\/?>$/i.test(node.raw)) return h('br')
      return node.block ? h('p', { class: 'bc-plain' }, node.raw.trim()) : node.raw
    default:
      return null
  }
}
