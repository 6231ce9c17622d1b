import { wellFormed } from '../../util/text.ts'
import { mapCalls } from '../calls.ts'
import type { Model, Part } from '../model.ts'
import { renameKeys, type Aliases } from '../tool-schema/aliases.ts'
import { fitSchema } from '../tool-schema/fit.ts'

/**
 * Offers tools in a form that providers take. Where a property gets another name for that, only
 * the model sees it: the user, the history and the server keep the real one.
 */
export function withFittedTools(model: Model): Model {
  return {
    async stream(prompt, signal, emit) {
      const aliasesByTool = new Map<string, Aliases>()
      const tools = prompt.tools.map(({ name, description, inputSchema }) => {
        const { schema, note, aliases } = fitSchema(inputSchema)
        if (aliases) aliasesByTool.set(name, aliases)
        return { name, description: wellFormed(description + note), inputSchema: schema }
      })
      if (aliasesByTool.size === 0) return model.stream({ ...prompt, tools }, signal, emit)

      const messages = mapCalls(prompt.messages, (call) => {
        const aliases = aliasesByTool.get(call.name)
        return aliases ? { ...call, arguments: renameKeys(call.arguments, aliases) } : call
      })
      /** Arguments can be renamed only once they are whole. */
      const held = new Map<string, { aliases: Aliases; text: string }>()
      function hold(part: Part): void {
        const aliases = part.type === 'call' && aliasesByTool.get(part.name)
        if (aliases) held.set(part.id, { aliases, text: '' })
        if (part.type !== 'call-delta' && part.type !== 'call-input') return emit(part)
        const call = held.get(part.id)
        if (!call) return emit(part)
        call.text = part.type === 'call-input' ? part.arguments : call.text + part.delta
      }

      await model.stream({ ...prompt, tools, messages }, signal, hold)
      for (const [id, { aliases, text }] of held) {
        const realNames = new Map(aliases.entries().map(([name, alias]) => [alias, name]))
        emit({ type: 'call-input', id, arguments: renameKeys(text, realNames) })
      }
    },
  }
}
