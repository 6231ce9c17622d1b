import { visit } from 'jsonc-parser'
import { parseObject } from '../../util/json.ts'
import { fnv1a } from '../../util/text.ts'

/** Anthropic refuses a whole request for one property of any other name. */
const LEGAL_NAME = /^[\w.-]{1,64}$/

/** From one name of a property to the other. */
export type Aliases = ReadonlyMap<string, string>

/** The name that the model knows a property by. The hash keeps it apart from every real name. */
export function aliasOf(name: string): string {
  if (LEGAL_NAME.test(name)) return name
  const readable = name.match(/[A-Za-z\d]+/g)?.join('_') ?? 'field'
  return `${readable.slice(0, 55)}_${fnv1a(name)}`
}

/** Renames keys at any depth. It edits the text, so long numbers keep their digits. */
export function renameKeys(json: string, aliases: Aliases): string {
  if (!parseObject(json)) return json
  let renamed = ''
  let copiedTo = 0
  visit(json, {
    onObjectProperty(key, offset, length) {
      const alias = aliases.get(key)
      if (alias === undefined) return
      renamed += json.slice(copiedTo, offset) + JSON.stringify(alias)
      copiedTo = offset + length
    },
  })
  return renamed + json.slice(copiedTo)
}
