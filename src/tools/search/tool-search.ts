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
    const neverHeld = this.#all.filter(({ definition }) => !this.#searchable.has(definition.name))
    this.tool = findTools(searchable, neverHeld)
  }

  /**
   * What to offer next. Found tools come last, in the order in which they were found, so the
   * tools before them stay in the provider's cache.
   */
  definitions(history: Iterable<Message>): Tool['definition'][] {
    const uses = namesUsedIn(history).flatMap((name) => this.#searchable.get(name) ?? [])
    const used = this.#recentlyUsed(uses)
    const inPlace = new Set(this.#all)
    const held: Group[] = []
    const describe = () => describeFindTools(held, this.#maxChars * INDEX_SHARE)
    let count = this.#all.length
    let chars = charsOf(this.#all)
    for (const group of this.#groups) {
      const unused = group.tools.filter((tool) => !used.has(tool))
      for (const tool of group.tools) inPlace.delete(tool)
      held.push(group)
      count -= unused.length
      chars -= charsOf(unused)
      const room = this.#maxChars - chars
      if (count < MAX_TOOLS && room > 0 && sizeOf(describe()) <= room) break
    }
    const found = [...new Set(uses)].filter((tool) => used.has(tool) && !inPlace.has(tool))
    return [...definitionsOf([...inPlace]), describe(), ...definitionsOf(found)]
  }

  /** As many as fit. One search's worth stays whatever its size, or the model could not call it. */
  #recentlyUsed(uses: Tool[]): Set<Tool> {
    const free = MAX_TOOLS - 1 - (this.#all.length - this.#searchable.size)
    // With no place free, the tools that are never held back have passed the limit already.
    const maxCount = free > 0 ? free : MAX_FOUND
    const used = new Set<Tool>()
    let chars = this.#maxChars * INDEX_SHARE
    for (const tool of new Set(uses.toReversed())) {
      chars += sizeOf(tool.definition)
      if (used.size >= maxCount || (used.size >= MAX_FOUND && chars > this.#maxChars)) break
      used.add(tool)
    }
    return used
  }
}

function definitionsOf(tools: Tool[]): Tool['definition'][] {
  return tools.map(({ definition }) => definition)
}

function charsOf(tools: Tool[]): number {
  return tools.reduce((chars, { definition }) => chars + sizeOf(definition), 0)
}

function sizeOf(definition: Tool['definition']): number {
  if (!sizes.has(definition)) sizes.set(definition, JSON.stringify(definition).length)
  return sizes.get(definition)!
}
