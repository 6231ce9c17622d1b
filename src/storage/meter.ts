import type { TokenUsage } from '@ag-ui/core'
import type { Config } from '../config/config.ts'
import type { Budgets, User } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import type { Meter as RunMeter } from '../run/host.ts'
import { Refusal, RunError } from '../util/errors.ts'
import { digestJson } from '../util/json.ts'
import { callAccount, callAccountsOf, memberOf } from './accounts.ts'
import type { Member, Scope } from './holding-table.ts'

const DAY_MS = 86_400_000

/** How long a run's last event waits for its usage to be counted, and its thread to be listed. */
export const SETTLE_MS = 3000

/** Whom a run's tokens are counted for. */
export interface Payer {
  user: User | undefined
  /** The caller's address. It stands in for the user with `AUTH=none`, as a client key can be made up. */
  network?: string
}

/**
 * Checks a run's budgets, and throws 429 `budget_exceeded` if one is spent. Returns its meter, or
 * `undefined` where there is neither a budget nor an `ADMIN_KEY` to read usage with.
 */
export async function openMeter(
  config: Config,
  { user, network }: Payer,
  report: (error: unknown) => void,
): Promise<Meter | undefined> {
  const budgets = await config.budgetsFor(user)
  // Only `authenticate` can give some users a tenant and not others.
  if (budgets.tenantTokensPerDay !== undefined && !user?.tenant && !config.options.authenticate)
    throw invalidSetting('BUDGETS.tenantTokensPerDay', 'needs AUTH.tenant, which names the tenant')
  const isCounted = config.hasBudgets() || (user && config.adminKey())
  if (!isCounted) return undefined

  const userId = user?.id ?? `address:${await digestJson(network ?? null)}`
  const member = await memberOf({ userId, tenant: user?.tenant })
  const meter = new Meter(config, { ...member, userId }, budgets, report)
  const message = await meter.findSpentBudget()
  if (!message) return meter
  const headers = { 'Retry-After': `${Math.ceil((nextDay() - Date.now()) / 1000)}` }
  throw new Refusal(429, 'budget_exceeded', message, { headers })
}

/** Counts one run's tokens in its user's and its tenant's accounts, and holds it to their budgets. */
export class Meter implements RunMeter {
  /** Resolves, and never rejects, once all usage so far has been counted. */
  settled: Promise<unknown> = Promise.resolve()
  readonly #config: Config
  readonly #payer: Member & { userId: string }
  readonly #budgets: Budgets
  readonly #report: (error: unknown) => void
  #checks = 0
  #entries = 0

  constructor(
    config: Config,
    payer: Member & { userId: string },
    budgets: Budgets,
    report: (error: unknown) => void,
  ) {
    this.#config = config
    this.#payer = payer
    this.#budgets = budgets
    this.#report = report
  }

  /** Called before each model request. The first was checked as the run was admitted. */
  async check(): Promise<void> {
    if (this.#checks++ === 0) return
    const message = await this.findSpentBudget().catch((cause: unknown) => {
      throw new RunError('internal_error', 'The budget could not be checked.', { cause })
    })
    if (message) throw new RunError('budget_exceeded', message)
  }

  /** Called after each model request. */
  add(model: string, usage: TokenUsage): void {
    const { inputTokens = 0, cachedInputTokens = 0, outputTokens = 0 } = usage
    const entry = {
      id: crypto.randomUUID().slice(0, 8),
      day: today(),
      tenantKey: this.#payer.tenantKey,
      user: this.#payer.userId,
      model,
      runs: this.#entries++ === 0 ? 1 : 0,
      inputTokens,
      cachedInputTokens,
      outputTokens,
    }
    const adding = callAccountsOf(this.#config, this.#payer, (account) => account.addUsage(entry))
    this.settled = Promise.all([this.settled, adding.catch(this.#report)])
  }

  /** What to tell the user, if a budget is spent. */
  async findSpentBudget(): Promise<string | undefined> {
    const { userKey, tenantKey } = this.#payer
    const { userTokensPerDay, tenantTokensPerDay } = this.#budgets
    const [byUser, byTenant] = await Promise.all([
      this.#isSpent({ userKey }, userTokensPerDay),
      tenantKey && this.#isSpent({ tenantKey }, tenantTokensPerDay),
    ])
    if (!byUser && !byTenant) return undefined
    const whose = byUser ? 'Your' : "Your organization's"
    return `${whose} budget for today is spent. It returns at ${new Date(nextDay()).toISOString()}.`
  }

  async #isSpent(scope: Scope, budget: number | undefined): Promise<boolean> {
    if (budget === undefined) return false
    await this.settled
    const { tenantKey } = this.#payer
    return (
      (await callAccount(this.#config, scope, (account) => account.spent(today(), tenantKey))) >=
      budget
    )
  }
}

function today(): string {
  return new Date(Date.now()).toISOString().slice(0, 10)
}

/** The next midnight in UTC. */
function nextDay(): number {
  return (Math.floor(Date.now() / DAY_MS) + 1) * DAY_MS
}
