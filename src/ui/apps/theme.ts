import type { McpUiHostContext, McpUiStyles } from '@modelcontextprotocol/ext-apps/app-bridge'

/** The widget's colour for each variable of MCP Apps. */
const COLORS = {
  '--color-background-primary': 'background',
  '--color-background-secondary': 'surface',
  '--color-background-inverse': 'text',
  '--color-text-primary': 'text',
  '--color-text-secondary': 'muted',
  '--color-text-inverse': 'background',
  '--color-text-info': 'accent',
  '--color-text-danger': 'danger',
  '--color-text-success': 'success',
  '--color-border-primary': 'border',
  '--color-ring-primary': 'accent',
} satisfies { [Name in keyof McpUiStyles]?: string }

/** One element gets each as its border's colour, and the browser works it out. The first tells the scheme. */
export const PROBES = [
  'light-dark(#000,#fff)',
  ...Object.values(COLORS).map((name) => `var(--_${name})`),
]

/** The widget's look, from the element that holds the probes. */
export function readTheme(probes: Element): Pick<McpUiHostContext, 'theme' | 'styles'> {
  const [scheme, ...colors] = Array.from(
    probes.children,
    (probe) => getComputedStyle(probe).borderTopColor,
  )
  const variables = {
    ...Object.fromEntries(Object.keys(COLORS).map((name, index) => [name, colors[index]])),
    '--font-sans': getComputedStyle(probes).fontFamily,
  }
  return {
    theme: scheme === 'rgb(0, 0, 0)' ? 'light' : 'dark',
    styles: { variables: variables as McpUiStyles },
  }
}
