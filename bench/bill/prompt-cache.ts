import { hash } from 'node:crypto'

const CHARS_A_TOKEN = 4
const CACHED_PRICE = 0.1

/** The input tokens of one request. */
export interface Usage {
  input: number
  cached: number
}

/** A provider's cache. A prefix runs through the tools and then the messages, and any change ends it. */
export function createPromptCache() {
  const seen = new Set<string>()
  return (blocks: object[]): Usage => {
    const usage = { input: 0, cached: 0 }
    let prefix = ''
    for (const text of blocks.map((block) => JSON.stringify(block))) {
      prefix = hash('sha256', prefix + text)
      usage.input += text.length / CHARS_A_TOKEN
      if (seen.has(prefix)) usage.cached = usage.input
      seen.add(prefix)
    }
    return usage
  }
}

const total = (usages: Usage[], key: keyof Usage) => usages.reduce((sum, it) => sum + it[key], 0)

/** In tokens at the full price. */
export const billOf = (usages: Usage[]) =>
  total(usages, 'input') - total(usages, 'cached') * (1 - CACHED_PRICE)

export const cachedPercent = (usages: Usage[]) =>
  (100 * total(usages, 'cached')) / total(usages, 'input')
