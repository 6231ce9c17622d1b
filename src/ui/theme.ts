// For older browsers, Vite and Next.js compile a page's `light-dark(a, b)` to
// `var(--lightningcss-light, a) var(--lightningcss-dark, b)`. In a variable that leaves either both
// colours, which is no colour, or the one for the page's scheme, which need not be the widget's.
// This file puts such pairs together again. `border-block-color` takes one colour or two, so the
// browser does the parsing.

const COLORS = 'accent on-accent background surface border text muted danger success'.split(' ')
/** Gives the widget's scheme, and then the page's if it has one. */
const SCHEMES = 'light-dark(#000,#fff) var(--lightningcss-light,#000) var(--lightningcss-dark,#fff)'

/** Makes the page's `--bc-*` colours work in `root` as they did before the page was built. */
export function restoreThemeColors(root: HTMLElement): void {
  const probes = root.appendChild(document.createElement('div'))
  probes.className = 'bc-probes'
  const addProbe = (value: string) => {
    const probe = probes.appendChild(document.createElement('i'))
    probe.style.borderBlockColor = value
    return probe
  }
  const read = (value: string) => {
    const probe = addProbe(value)
    const { borderTopColor, borderBottomColor } = getComputedStyle(probe)
    probe.remove()
    return borderTopColor === borderBottomColor ? '' : `${borderTopColor},${borderBottomColor}`
  }

  function restore() {
    // Hidden probes have no transitions, so this does not set itself off again.
    probes.hidden = true
    const style = getComputedStyle(root)
    const isThemed = COLORS.some((name) => style.getPropertyValue(`--bc-${name}`))
    const readAll = () => COLORS.map((name) => isThemed && read(`var(--bc-${name})`))
    const pairs = isThemed && read(SCHEMES) ? withoutPageScheme(readAll) : readAll()
    for (const [index, pair] of pairs.entries())
      root.style.setProperty(`--_${COLORS[index]}`, pair ? `light-dark(${pair})` : '')
    probes.hidden = false
    probes.getBoundingClientRect()
  }

  // A probe's transition tells when a colour or a scheme changes.
  for (const value of [SCHEMES, ...COLORS.map((name) => `var(--bc-${name})`)]) addProbe(value)
  let frame = 0
  probes.addEventListener('transitionend', () => {
    cancelAnimationFrame(frame)
    frame = requestAnimationFrame(restore)
  })
  restore()
}

/** Runs `read` while the page's pairs hold both colours. Nothing is painted in between. */
function withoutPageScheme<Result>(read: () => Result): Result {
  const still = '*{transition-duration:0s!important}'
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(
    `${still}*{--lightningcss-light:initial!important;--lightningcss-dark:initial!important}`,
  )
  document.adoptedStyleSheets.push(sheet)
  const result = read()
  sheet.replaceSync(still)
  // Brings the page's colours back before its transitions.
  document.body.getBoundingClientRect()
  document.adoptedStyleSheets.pop()
  return result
}
