import { globSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import ts from 'typescript'
import { expect, test } from 'vitest'

const SRC = join(import.meta.dirname, '../src')
const BASE = ['config', 'protocol', 'util']

/** What each folder of src/ may import besides itself. Imports of types count too. */
const MAY_IMPORT = {
  http: ['storage', 'run', 'tools', 'metadata', ...BASE],
  storage: ['run', 'tools', 'metadata', ...BASE],
  run: ['model', 'tools', 'metadata', ...BASE],
  // The model side cannot leak what it is never given.
  model: BASE,
  tools: ['metadata', ...BASE],
  config: ['metadata', 'protocol', 'util'],
  util: ['protocol'],
  protocol: ['metadata'],
  metadata: [],
  client: ['protocol', 'metadata'],
  ui: ['client', 'protocol', 'metadata'],
}

const files = globSync('**/*.{ts,vue}', { cwd: SRC })

const imports = files.flatMap((file) => {
  const { importedFiles } = ts.preProcessFile(readFileSync(join(SRC, file), 'utf8'))
  return importedFiles.map(({ fileName: name }) => ({
    line: `${file} imports ${name}`,
    file,
    name,
    from: file.split(sep)[0],
    /** A folder or file at the top of src/, or `..` outside of it. Packages have none. */
    to: name.startsWith('.') ? relative('.', join(dirname(file), name)).split(sep)[0] : undefined,
  }))
})

const lines = (matches) => imports.filter(matches).map(({ line }) => line)

test('every folder of src/ has a rule', () => {
  const folders = new Set(files.filter((file) => file.includes(sep)).map((f) => f.split(sep)[0]))
  expect([...folders].toSorted()).toEqual(Object.keys(MAY_IMPORT).toSorted())
})

test.each(Object.entries(MAY_IMPORT))('%s imports only %j', (folder, allowed) => {
  const inside = [folder, ...allowed]
  expect(lines(({ from, to }) => from === folder && to && !inside.includes(to))).toEqual([])
})

test('metadata depends on no package', () => {
  expect(lines(({ from, to }) => from === 'metadata' && !to)).toEqual([])
})

test('the client imports no framework, and what it shares with the service imports none either', () => {
  const allowed = ['@ag-ui/core', 'eventsource-parser']
  const isShared = (from) => from === 'client' || from === 'protocol'
  expect(lines(({ from, to, name }) => isShared(from) && !to && !allowed.includes(name))).toEqual(
    [],
  )
})

test('a run knows nothing of MCP or of a wire format', () => {
  const details =
    /modelcontextprotocol|tanstack|ai-sdk|\/(mcp|wire|chat-completions|responses|messages)\//
  expect(lines(({ from, name }) => from === 'run' && details.test(name))).toEqual([])
})

test('no files import each other in a circle, even for types', () => {
  const local = Map.groupBy(
    imports.filter(({ to }) => to),
    ({ file }) => file,
  )
  const cleared = new Set()
  function circleFrom(file, path) {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file]
    if (cleared.has(file)) return undefined
    for (const { name } of local.get(file) ?? []) {
      const circle = circleFrom(join(dirname(file), name), [...path, file])
      if (circle) return circle
    }
    cleared.add(file)
  }
  expect(files.flatMap((file) => circleFrom(file, [])?.join(' > ') ?? [])).toEqual([])
})

test('nothing of the demo, the tests or the scripts is deployed', () => {
  expect(lines(({ to }) => to === '..')).toEqual([])
})
