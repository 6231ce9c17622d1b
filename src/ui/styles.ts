import base from './styles/base.css?inline'
import controls from './styles/controls.css?inline'
import transcript from './styles/transcript.css?inline'

const WIDGET_STYLES = base + controls + transcript
const sheets = new Map<string, CSSStyleSheet>()

/** Styles the document or shadow root around `node`, in the one way that any CSP allows. */
export function adoptStyles(node: Node, css = WIDGET_STYLES): void {
  let sheet = sheets.get(css)
  if (!sheet) {
    sheets.set(css, (sheet = new CSSStyleSheet()))
    sheet.replaceSync(css)
  }
  const root = node.getRootNode()
  const { adoptedStyleSheets } = root instanceof ShadowRoot ? root : document
  if (!adoptedStyleSheets.includes(sheet)) adoptedStyleSheets.push(sheet)
}
