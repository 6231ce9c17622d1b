import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker'
import { isRecord } from '../util/json.ts'
import type { Form } from './source.ts'

/** A form's fields by name, each with its own schema. */
export function fieldsOf({ schema: { properties } }: Form): [string, Record<string, unknown>][] {
  const entries = Object.entries(isRecord(properties) ? properties : {})
  return entries.flatMap(([name, field]) => (isRecord(field) ? [[name, field]] : []))
}

/** Whether a value fits the JSON Schema of a form, or of one of its fields. */
export function fits(schema: Record<string, unknown>, value: unknown): boolean {
  try {
    return faultIn(schema, value) === undefined
  } catch {
    // The schema cannot be read, as with a pattern of another dialect. The tool is left to judge.
    return true
  }
}

/** Why a value does not fit a JSON Schema, if it does not. Throws if the schema cannot be read. */
export function faultIn(schema: Record<string, unknown>, value: unknown): string | undefined {
  return new CfWorkerJsonSchemaValidator().getValidator(schema)(value).errorMessage
}
