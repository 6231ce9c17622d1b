// Every stored format, as the migrations that lead to it: entry n makes version n + 1.
// A released entry never changes. To change a format, append an entry, and add a test fixture.
// A client's ids and texts are kept as JSON, because SQLite text cannot hold a lone surrogate.
import type { Database, Migration } from './database.ts'
import { MediaTable } from './media-table.ts'
import { MessageTable } from './message-table.ts'

const PAUSES_TABLE = `CREATE TABLE pauses (
  id TEXT, part INTEGER, first_call_id TEXT NOT NULL, expires_at INTEGER NOT NULL, json TEXT NOT NULL,
  PRIMARY KEY (id, part)
) WITHOUT ROWID;`

export const THREAD_FORMAT: Migration[] = [
  `CREATE TABLE messages (
    seq INTEGER, part INTEGER, id_json TEXT NOT NULL, role TEXT NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (seq, part)
  ) WITHOUT ROWID;
  CREATE INDEX messages_by_id ON messages (id_json);
  CREATE TABLE runs (id_json TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE latest_run (
    aspect TEXT, part INTEGER, json TEXT NOT NULL, PRIMARY KEY (aspect, part)
  ) WITHOUT ROWID;
  ${PAUSES_TABLE}`,
  moveMediaOutOfMessages,
]

export const THREAD_LIST_FORMAT: Migration[] = [
  `CREATE TABLE threads (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX threads_by_activity ON threads (updated_at, id);`,
  'ALTER TABLE threads ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0',
]

export const PAUSES_FORMAT: Migration[] = [
  PAUSES_TABLE,
  // The table is the same, but version 1 would misread a pause's JSON, so it must refuse the data.
  () => {},
]

export const ACCOUNT_FORMAT: Migration[] = [
  // Version 1 had no accounts.
  () => {},
  `CREATE TABLE usage (
    day TEXT, user_json TEXT, model_json TEXT, tenant TEXT, runs INTEGER NOT NULL,
    input INTEGER NOT NULL, cached INTEGER NOT NULL, output INTEGER NOT NULL, recent_ids TEXT NOT NULL,
    PRIMARY KEY (day, user_json, model_json, tenant)
  ) WITHOUT ROWID;
  CREATE TABLE holdings (
    key TEXT PRIMARY KEY, tenant TEXT NOT NULL, since INTEGER NOT NULL, expires_at INTEGER, json TEXT NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX holdings_by_expiry ON holdings (expires_at) WHERE expires_at IS NOT NULL;
  CREATE TABLE erasures (
    tenant TEXT, user TEXT, erased_at INTEGER NOT NULL, PRIMARY KEY (tenant, user)
  ) WITHOUT ROWID;`,
]

function moveMediaOutOfMessages(db: Database): void {
  // `media` has rowids: without them, SQLite would load a large row just to compare its key.
  db.write(`CREATE TABLE media (id TEXT, part INTEGER, json TEXT NOT NULL, PRIMARY KEY (id, part));
    CREATE TABLE media_uses (
      seq INTEGER, id TEXT, role TEXT NOT NULL, chars INTEGER NOT NULL, PRIMARY KEY (seq, id)
    ) WITHOUT ROWID`)
  const messages = new MessageTable(db, new MediaTable(db))
  const sql = `SELECT DISTINCT seq FROM messages
    WHERE role IN ('user', 'tool') AND (part > 0 OR instr(json, '"source":'))`
  for (const { seq } of db.query<{ seq: number }>(sql)) messages.put(seq, messages.get(seq))
}
