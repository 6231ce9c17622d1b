import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { isDeepStrictEqual } from 'node:util'
import { closeAfterwards } from '../support/index.ts'

/** A folder for `persist`. */
export function storageFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'backchannel-storage-'))
  closeAfterwards({ close: () => rmSync(folder, { recursive: true, force: true }) })
  return folder
}

export function databaseFiles(folder: string) {
  return globSync('**/*.sqlite', { cwd: folder }).toSorted()
}

/**
 * The databases and their logs at one moment, as `[name, bytes]`. workerd merges and removes a log
 * whenever it evicts an object, so they are read until two readings agree.
 */
function snapshot(folder: string) {
  const read = () =>
    globSync('**/*.{sqlite,sqlite-wal}', { cwd: folder }).flatMap((file) => {
      try {
        return [[file, readFileSync(join(folder, file))]]
      } catch (error) {
        if (error.code === 'ENOENT') return []
        throw error
      }
    })
  for (;;) {
    const files = read()
    if (isDeepStrictEqual(files, read())) return files
  }
}

/** Every stored byte, without the NULs of UTF-16, to search for text. */
export function bytesIn(folder: string) {
  const texts = snapshot(folder).map(([, bytes]) => bytes.toString('latin1'))
  return texts.join().replaceAll('\0', '')
}

/** The rows of every table and the alarms, read from a copy, as workerd holds locks. */
export function readStorage(folder: string): Record<string, object[]> {
  const copy = mkdtempSync(join(tmpdir(), 'backchannel-copy-'))
  try {
    for (const [file, bytes] of snapshot(folder)) {
      mkdirSync(dirname(join(copy, file)), { recursive: true })
      writeFileSync(join(copy, file), bytes)
    }
    return Object.fromEntries(databaseFiles(copy).flatMap((file) => tablesOf(copy, file)))
  } finally {
    rmSync(copy, { recursive: true })
  }
}

function tablesOf(folder: string, file: string) {
  using db = new DatabaseSync(join(folder, file), { readBigInts: true })
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all()
  return tables.flatMap(({ name }) => {
    const rows = db.prepare(`SELECT * FROM "${name}"`).all()
    // The runtime has a table of alarms for each class, whether or not any is set.
    return name === '_cf_ALARM' && rows.length === 0 ? [] : [[`${file} ${name}`, rows]]
  })
}
