import { lazyModule } from './lazy.ts'

/** The Markdown parser, with its views and styles. */
export const markdown = lazyModule(() => import('./MarkdownBlocks.vue'))
