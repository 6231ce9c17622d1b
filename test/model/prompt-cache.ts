// What a provider's cache would serve of each request, in any of the three formats.
import { hash } from 'node:crypto'

/** How far before a mark Messages looks for a prefix that an earlier request marked. */
const LOOKBACK_BLOCKS = 20

const BLOCKS = {
  'chat-completions': ({ tools = [], messages }) => [...tools, ...messages],
  responses: ({ tools = [], instructions, input }) => [...tools, { instructions }, ...input],
  messages: ({ tools = [], system = [], messages }) => [
    ...tools,
    ...system,
    ...messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...block }))),
  ],
}

/** For each request, its `cached` text and the `rest`. Only Messages needs marks. */
export function throughCache(requests) {
  const cache = new Set()
  return requests.map(({ api = 'chat-completions', body }) => {
    let prefix = ''
    const blocks = BLOCKS[api](body).map(({ cache_control, ...block }) => {
      const text = JSON.stringify(block)
      prefix = hash('sha256', prefix + text)
      return { text, prefix, isMarked: api !== 'messages' || Boolean(cache_control) }
    })
    const hit = blocks.findLastIndex(
      (block, at) =>
        cache.has(block.prefix) &&
        blocks.slice(at, at + LOOKBACK_BLOCKS).some(({ isMarked }) => isMarked),
    )
    for (const block of blocks) if (block.isMarked) cache.add(block.prefix)
    const texts = blocks.map(({ text }) => text)
    return { cached: texts.slice(0, hit + 1).join(''), rest: texts.slice(hit + 1).join('') }
  })
}

/** The cached share of the last `count` requests. */
export function cachedShare(requests, count) {
  const last = throughCache(requests).slice(-count)
  const chars = (key) => last.reduce((sum, request) => sum + request[key].length, 0)
  return chars('cached') / (chars('cached') + chars('rest'))
}
