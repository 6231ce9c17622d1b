import { isRecord } from '../../util/json.ts'

const MAX_URI_CHARS = 2048

/** What a tool's `_meta` says of its app. */
export interface ToolUi {
  /** Whether its `visibility` leaves out the model. */
  hidden: boolean
  openToApps: boolean
  viewUri: string | undefined
}

/** Reads a tool's `_meta`. */
export function readToolUi(given: unknown): ToolUi {
  const meta = isRecord(given) ? given : {}
  const ui = isRecord(meta.ui) ? meta.ui : {}
  const visibility = [ui.visibility ?? ['model', 'app']].flat()
  // The second is the extension's earlier spelling.
  const uri = ui.resourceUri ?? meta['ui/resourceUri']
  const isView = typeof uri === 'string' && uri.startsWith('ui://') && uri.length <= MAX_URI_CHARS
  return {
    hidden: !visibility.includes('model'),
    openToApps: visibility.includes('app'),
    viewUri: isView ? uri : undefined,
  }
}
