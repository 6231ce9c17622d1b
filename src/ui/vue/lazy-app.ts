import { lazyView } from './lazy.ts'

/** The view of an MCP App. A chat without one loads none of its code. */
export const AppFrame = lazyView(() => import('../apps/AppFrame.vue'))
