// zod tries `new Function()` when its first schema is made, which a strict page reports as a breach
// of its CSP. So this must be imported before the MCP packages are.
import { config } from 'zod/v4/core'

config({ jitless: true })
