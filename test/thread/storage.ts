import { cpSync, globSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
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

/** Every byte in the folder, without the NULs of UTF-16, to search for text. */
export function bytesIn(folder: string) {
  const files = globSync(join(folder, '**/*.sqlite*')).map((file) => readFileSync(file, 'latin1'))
  return files.join().replaceAll('\0', '')
}

/** The rows of every table and the alarms, read from a copy, as workerd holds locks. */
export function readStorage(folder: string): Record<string, object[]> {
  const copy = mkdtempSync(join(tmpdir(), 'backchannel-copy-'))
  try {
    for (const file of globSync('**/*.{sqlite,sqlite-wal}', { cwd: folder }))
      cpSync(join(folder, file), join(copy, file))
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
