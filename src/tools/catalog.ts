import type { Message } from '../protocol/events.ts'
import { isToolOf } from './names.ts'
import { ToolSearch } from './search/tool-search.ts'
import type { OfferedTool, Tool } from './source.ts'

/** The tools that policy permits, as their sources listed them, and the ways to look one up. */
export class Catalog {
  /** Hidden tools included. */
  readonly #permitted: OfferedTool[]
  /** Those that the model may call, by name. */
  readonly #offered = new Map<string, OfferedTool>()
  readonly #connectors: OfferedTool[]
  readonly #search: ToolSearch | undefined

  constructor(permitted: OfferedTool[], toolChars: number) {
    this.#permitted = permitted
    for (const offered of permitted) {
      const { name } = offered.tool.definition
      if (!offered.tool.hidden && !this.#offered.has(name)) this.#offered.set(name, offered)
    }
    const all = [...this.#offered.values()]
    this.#connectors = all.filter(({ tool }) => tool.connects)
    this.#search = ToolSearch.ifNeeded(all, toolChars)
    const tool = this.#search?.tool
    if (tool) this.#offered.set(tool.definition.name, { tool, policy: undefined })
  }

  /** What the model is offered after this history. A tool that is held back can still be called. */
  definitions(history: Iterable<Message>): Tool['definition'][] {
    return this.#search?.definitions(history) ?? this.allDefinitions()
  }

  allDefinitions(): Tool['definition'][] {
    return Array.from(this.#offered.values(), ({ tool }) => tool.definition)
  }

  /** @param app The source whose view makes the call. Absent if the model does. */
  find(name: string, app?: string): OfferedTool | undefined {
    if (app === undefined) return this.#offered.get(name)
    return this.#permitted.find(
      ({ tool, policy }) =>
        tool.openToApps && policy?.name === app && tool.definition.name === name,
    )
  }

  /** The tool that stands in for this one until the user has connected its source. */
  connectorFor(name: string): OfferedTool | undefined {
    return this.#connectors.find(({ policy }) => isToolOf(policy!.name, name))
  }

  /** A tool of this source whose results that view shows. */
  ownerOfView(source: string, uri: string): OfferedTool | undefined {
    return this.#permitted.find(
      ({ tool, policy }) => policy?.name === source && tool.view?.uri === uri,
    )
  }
}
