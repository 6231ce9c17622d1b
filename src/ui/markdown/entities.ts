// The names that models write. The browser's full table is out of reach without parsing HTML.
const SYMBOLS =
  'amp& lt< gt> quot" apos\' nbsp\u00a0 ensp\u2002 emsp\u2003 thinsp\u2009 ndash– mdash— hellip… ' +
  'lsquo‘ rsquo’ ldquo“ rdquo” laquo« raquo» bull• middot· sect§ para¶ dagger† copy© reg® trade™ ' +
  'euro€ pound£ yen¥ cent¢ deg° microµ permil‰ sup2² sup3³ frac12½ frac14¼ frac34¾ times× divide÷ ' +
  'plusmn± minus− le≤ ge≥ ne≠ asymp≈ approx≈ infin∞ sum∑ radic√ larr← rarr→ uarr↑ darr↓ harr↔ ' +
  'rArr⇒ check✓ szligß alphaα betaβ gammaγ deltaδ DeltaΔ lambdaλ muμ piπ sigmaσ OmegaΩ'
const NAMED = new Map(SYMBOLS.split(' ').map((entry) => [entry.slice(0, -1), entry.slice(-1)]))

/** `&eacute;` is a letter and the name of a combining mark. */
const MARKS = {
  grave: 0x300,
  acute: 0x301,
  circ: 0x302,
  tilde: 0x303,
  uml: 0x308,
  ring: 0x30a,
  cedil: 0x327,
}
for (const [name, mark] of Object.entries(MARKS)) {
  for (const letter of 'aceinouyACEINOUY') {
    const accented = (letter + String.fromCodePoint(mark)).normalize()
    if (accented.length === 1) NAMED.set(letter + name, accented)
  }
}

export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|(\w+));/gi, (whole, digits, name) => {
    if (name) return NAMED.get(name) ?? whole
    const code = Number(`0${digits}`)
    return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : '\ufffd'
  })
}
