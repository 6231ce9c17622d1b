import temml from 'temml'
import temmlStyles from 'temml/dist/Temml-Local.css?raw'

const MAX_TEX = 2000
/** Macros can double a formula again and again, and a count can ask for millions of columns. */
const UNBOUNDED =
  /\\([gex]?def|let|futurelet|(re)?newcommand|providecommand|DeclareMathOperator)(?![a-zA-Z])|at\*?\}\s*\{[^}]{3}/
/** Temml builds the argument of each of these several times, so nesting them is exponential. */
const REPEATING = /\\(cancelto|(math)?[lrc]lap|equilibrium)/g
const MAX_NODES = 6000
/** In em and in pt, for any space or rule. */
const MAX_SIZE: [number, number] = [10, 100]

/** Temml's own rules, kept from the page's math. Nesting also drops its `@font-face`. */
export const styles = `.bc-math{${temmlStyles}}`

interface TreeNode {
  href?: string
  attributes?: Record<string, string>
  style?: Record<string, string>
  children?: TreeNode[]
  toNode(): Element
}

function isTooMuch(tex: string): boolean {
  const count = (pattern: RegExp) => tex.match(pattern)?.length ?? 0
  return (
    tex.length > MAX_TEX ||
    UNBOUNDED.test(tex) ||
    tex.length * 2.5 ** count(REPEATING) > 4 * MAX_TEX ||
    // Each row is padded to the length of the longest.
    count(/&/g) * count(/\\(\\|cr|newline)/g) > MAX_NODES
  )
}

/** Takes out what could touch the page around the formula, or break its policy. */
function confine(node: TreeNode, budget = { nodes: MAX_NODES }) {
  if (--budget.nodes < 0) throw new RangeError('The formula is too large.')
  if (node.href) throw new TypeError('A formula may not link.')
  const { attributes = {} } = node
  // A Content-Security-Policy refuses the attribute, but not the property.
  if (attributes.style) node.style = { cssText: attributes.style, ...node.style }
  delete attributes.style
  delete attributes.id
  for (const child of node.children ?? []) confine(child, budget)
}

/** A `<math>` element, or nothing if the TeX is faulty or too much. */
export function typeset(tex: string, displayMode: boolean): Element | undefined {
  if (isTooMuch(tex)) return
  // To TeX, the rest of "20% of 50" is a comment.
  const source = tex.replace(/(?<=[\d}] ?)%/g, '\\%').replace(/\\label\{[^{}]*\}/g, '')
  try {
    const options = { displayMode, throwOnError: true, maxSize: MAX_SIZE, wrap: 'tex' } as const
    // Unlike render(), this works in a page with no doctype.
    const tree: TreeNode = temml.__renderToMathMLTree(source, options)
    confine(tree)
    return tree.toNode()
  } catch {
    return undefined
  }
}
