import type { Message } from '../../protocol/events.ts'
import { FIND_TOOLS, MAX_TOOLS } from '../../protocol/tools.ts'
import { isAlwaysOffered } from '../policy.ts'
import type { OfferedTool, Tool } from '../source.ts'
import { describeFindTools, findTools, MAX_FOUND, namesUsedIn, type Group } from './find-tools.ts'

/** The share of `toolChars` that `find_tools` may take to name what it can find. */
const INDEX_SHARE = 0.1

/** Cached lists give each run the same objects, so each is measured once. */
const sizes = new WeakMap<Tool['definition'], number>()

/** Keeps the model's tools within their limits, by holding back those that it has not asked for. */
export class ToolSearch {
  readonly tool: Tool
  readonly #all: Tool[]
  /** The largest first. */
  readonly #groups: Group[]
  readonly #searchable: Map<string, Tool>
  readonly #maxChars: number

  /** `undefined` if the tools fit as they are, or none of them may be held back. */
  static ifNeeded(offered: OfferedTool[], maxChars: number): ToolSearch | undefined {
    const all = offered.map(({ tool }) => tool)
    if (all.length <= MAX_TOOLS && charsOf(all) <= maxChars) return undefined
    const searchable = offered.filter(
      ({ tool, policy }) => tool.searchable && !isAlwaysOffered(policy!, tool.origin!.tool),
    )
    const groups = Array.from(
      Map.groupBy(searchable, ({ policy }) => policy!),
      ([policy, members]) => ({ policy, tools: members.map(({ tool }) => tool) }),
    )
    return groups.length > 0 ? new ToolSearch(all, groups, maxChars) : undefined
  }

  private constructor(all: Tool[], groups: Group[], maxChars: number) {
    const share = ({ tools }: Group) =>
      Math.max(tools.length / MAX_TOOLS, charsOf(tools) / maxChars)
    const searchable = groups.flatMap(({ tools }) => tools)
    // A page tool of this name gives way.
    this.#all = all.filter(({ definition }) => definition.name !== FIND_TOOLS)
    this.#groups = groups.toSorted((a, b) => share(b) - share(a))
    this.#searchable = new Map(searchable.map((tool) => [tool.definition.name, tool]))
    this.#maxChars = maxChars
    this.tool = findTools(searchable)
  }

  /** What to offer next. The order is that of the sources, so that a prompt's prefix stays cached. */
  definitions(history: readonly Message[]): Tool['definition'][] {
    const used = this.#recentlyUsed(history)
    const indexChars = this.#maxChars * INDEX_SHARE
    const offered = new Set(this.#all)
    const held: Group[] = []
    let chars = charsOf(this.#all) + indexChars
    for (const group of this.#groups) {
      const unused = group.tools.filter((tool) => !used.has(tool))
      for (const tool of unused) offered.delete(tool)
      chars -= charsOf(unused)
      held.push(group)
      if (offered.size < MAX_TOOLS && chars <= this.#maxChars) break
    }
    const definitions = Array.from(offered, ({ definition }) => definition)
    return [...definitions, describeFindTools(held, indexChars)]
  }

  /** As many as fit. One search's worth always stays, or the model could never call what it finds. */
  #recentlyUsed(history: readonly Message[]): Set<Tool> {
    const maxCount = MAX_TOOLS - 1 - (this.#all.length - this.#searchable.size)
    const used = new Set<Tool>()
    let chars = this.#maxChars * INDEX_SHARE
    for (const name of namesUsedIn(history)) {
      const tool = this.#searchable.get(name)
      if (!tool) continue
      chars += charsOf([tool])
      if (used.size >= MAX_FOUND && (used.size >= maxCount || chars > this.#maxChars)) break
      used.add(tool)
    }
    return used
  }
}

function charsOf(tools: Tool[]): number {
  let chars = 0
  for (const { definition } of tools) {
    if (!sizes.has(definition)) sizes.set(definition, JSON.stringify(definition).length)
    chars += sizes.get(definition)!
  }
  return chars
}
