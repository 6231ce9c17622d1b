import base from './styles/base.css?inline'
import controls from './styles/controls.css?inline'
import markdown from './styles/markdown.css?inline'
import transcript from './styles/transcript.css?inline'

let sheet: CSSStyleSheet | undefined

/** Styles the document or shadow root around `node`, in the one way that any CSP allows. */
export function adoptStyles(node: Node): void {
  if (!sheet) {
    sheet = new CSSStyleSheet()
    sheet.replaceSync(base + controls + transcript + markdown)
  }
  const root = node.getRootNode()
  const { adoptedStyleSheets } = root instanceof ShadowRoot ? root : document
  if (!adoptedStyleSheets.includes(sheet)) adoptedStyleSheets.push(sheet)
}
