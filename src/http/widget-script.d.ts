/** The source of `/widget.js`, which `npm run build:widget` makes. */
declare const script: string
export default script
