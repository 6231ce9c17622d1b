// `npm run build:widget` makes this module.

/** The source of `/widget.js`. */
export const script: string
/** The source of each file that the script loads on first need, by name. */
export const chunks: ReadonlyMap<string, string>
