type Line = [label: string, figures: Record<string, number>, note?: string]

export const verdict = (target: string, isMet: boolean) => `${target}: ${isMet ? 'met' : 'MISSED'}`

const format = (value: number) =>
  value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 1 : 0 })

/** Prints a column for each contestant. */
export function printTable(title: string, lines: Line[]) {
  const print = (label: string, cells: string[], note = '') =>
    console.log(
      `  ${label.padEnd(28)}${cells.map((it) => it.padStart(13)).join('')}  ${note}`.trimEnd(),
    )
  console.log(title)
  print('', Object.keys(lines[0]![1]), 'target')
  for (const [label, figures, note] of lines) print(label, Object.values(figures).map(format), note)
}
