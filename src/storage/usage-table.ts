import type { Database } from './database.ts'

/** Each row keeps the ids of its last entries, so that one which is sent again counts once. */
const RECENT_ID_CHARS = 400
const PAGE_ROWS = 2000

/** One item of the reply to `GET /admin/usage`. */
export interface UsageDay {
  /** In UTC, as `YYYY-MM-DD`. */
  day: string
  user: string
  model: string
  runs: number
  /** Cached tokens are among these. */
  inputTokens: number
  cachedInputTokens: number
  outputTokens: number
}

/** What one model request used. */
export type UsageEntry = UsageDay & { id: string; tenantKey: string }

export interface UsageQuery {
  user?: string
  /** Days, both included. */
  from?: string
  to?: string
}

/** An account's tokens, by day, user and model. */
export class UsageTable {
  readonly #db: Database
  /** The last answer of `spent`, which is asked before each model request of a whole tenant. */
  #last: { day: string; tenantKey: string; tokens: number } | undefined

  constructor(db: Database) {
    this.#db = db
  }

  add(entry: UsageEntry): void {
    const { id, day, tenantKey, runs, inputTokens, cachedInputTokens, outputTokens } = entry
    const key = [day, JSON.stringify(entry.user), JSON.stringify(entry.model), tenantKey]
    const isRepeat = `SELECT 1 FROM usage
      WHERE (day, user_json, model_json, tenant) = (?, ?, ?, ?) AND instr(recent_ids, ?)`
    if (this.#db.number(isRepeat, ...key, id)) return
    this.#db.write(
      `INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
       SET runs = runs + ?5, input = input + ?6, cached = cached + ?7, output = output + ?8,
         recent_ids = substr(recent_ids || ' ' || ?9, -${RECENT_ID_CHARS})`,
      ...key,
      runs,
      inputTokens,
      cachedInputTokens,
      outputTokens,
      id,
    )
    if (this.#last?.day === day && this.#last.tenantKey === tenantKey)
      this.#last.tokens += inputTokens + outputTokens
  }

  /** Input and output tokens of a day, in one tenant. */
  spent(day: string, tenantKey: string): number {
    if (this.#last?.day !== day || this.#last.tenantKey !== tenantKey) {
      const sql = 'SELECT sum(input + output) FROM usage WHERE day = ? AND tenant = ?'
      this.#last = { day, tenantKey, tokens: this.#db.number(sql, day, tenantKey) ?? 0 }
    }
    return this.#last.tokens
  }

  /** The rows that follow `after`, oldest first. Empty when there are no more. */
  page({ user, from = '', to = '9' }: UsageQuery, after?: UsageDay): UsageDay[] {
    const start = after
      ? [after.day, JSON.stringify(after.user), JSON.stringify(after.model)]
      : [from, '', '']
    const rows = this.#db.query<UsageDay & Record<string, SqlStorageValue>>(
      `SELECT day, user_json AS user, model_json AS model, sum(runs) AS runs,
         sum(input) AS inputTokens, sum(cached) AS cachedInputTokens, sum(output) AS outputTokens
       FROM usage
       WHERE (day, user_json, model_json) > (?, ?, ?) AND day <= ? AND user_json = coalesce(?, user_json)
       GROUP BY day, user_json, model_json ORDER BY day, user_json, model_json LIMIT ${PAGE_ROWS}`,
      ...start,
      to,
      user === undefined ? null : JSON.stringify(user),
    )
    return rows.map((row) => ({ ...row, user: JSON.parse(row.user), model: JSON.parse(row.model) }))
  }
}
