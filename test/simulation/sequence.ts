// One user session in two tabs, made of random steps. The seed fixes the steps, but not their timing.
import { setTimeout as sleep } from 'node:timers/promises'
import { bearer, sign } from '../http/tokens.ts'
import { createBrowser } from './browser.ts'
import { checkOwner, checkShown, wordsIn } from './checks.ts'

const STEPS = 9
const ignore = () => {}

/** Mulberry32. */
function createRandom(seed) {
  function next() {
    seed = (seed + 0x6d2b79f5) | 0
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1)
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61)
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32
  }
  return { next, pick: (items) => items[Math.floor(next() * items.length)] }
}

/** Resolves to the checks that failed, and to what happened. */
export async function runSequence({ stack, recordOf }, loadClient, seed) {
  const { next, pick } = createRandom(seed)
  const record = recordOf(seed)
  const browser = createBrowser(loadClient)
  const log = []
  const seen = new Set()
  const owners = new Map()
  let owner
  let words = 0

  async function becomeOwner(user, site) {
    const name = `${user}-${site}`
    const token = await sign({ sub: `${user}-${seed}`, site })
    const fresh = { name, user, site, token, typed: [], approved: new Set(), edits: [] }
    owner = owners.get(name) ?? { ...fresh, discarded: new Set() }
    owners.set(name, owner)
  }

  await becomeOwner('ann', 'north')
  const tabs = [0, 1].map((index) =>
    browser.openTab((client) => {
      // One page has its token at hand, and the other must wait for it.
      client.initialize({ url: stack.url, token: tokenFor(index) })
      client.subscribe(() => seen.add(client.getSnapshot().error?.code))
    }),
  )

  function tokenFor(index) {
    const { token } = owner
    return index === 0 ? token : async () => token
  }

  const signIn = () => tabs.forEach(({ client }, index) => client.setToken(tokenFor(index)))

  function newWord(intent = pick(['talk', 'read', 'note', 'pay', 'pay', 'paytwice'])) {
    const word = `s${seed}-${owner.name}-${++words}-${intent}`
    owner.typed.push(word)
    log.push(word)
    return word
  }

  function type({ client }) {
    const text = [client.getSnapshot().draft.text, newWord()].filter(Boolean).join('\n')
    client.setDraft({ text })
    void client.warm()
    return text
  }

  /** An edit may remove what its user saw from the edited message on, and nothing else. */
  function allowEdit(tab, id, text) {
    const { messages } = tab.client.getSnapshot()
    const index = messages.findIndex((message) => message.id === id)
    const replaced = index < 0 ? [] : messages.slice(index).filter(({ role }) => role === 'user')
    owner.edits.push({ by: wordsIn(text), replaced: wordsIn(replaced) })
  }

  function answer({ client }, approved) {
    const { interrupts, messages } = client.getSnapshot()
    const calls = messages.flatMap((message) => message.toolCalls ?? [])
    // Of two pauses, the second gets a random answer.
    for (const [index, { id, toolCallId }] of interrupts.entries()) {
      const isYes = index === 0 ? approved : next() < 0.5
      const call = calls.findLast((each) => each.id === toolCallId)
      if (isYes) owner.approved.add(JSON.parse(call.function.arguments).ref)
      void client.respond(id, { approved: isYes })
    }
  }

  /** The client asks twice before it gives up, so one fault goes unnoticed and two do not. */
  function lose(tab, fault) {
    let count = pick([1, 2, 2, 3])
    tab.fault = ({ path }) => (!path.endsWith('/warm') && count-- > 0 ? fault : undefined)
  }

  async function leaveOwner(change) {
    await change()
    await browser.settle()
    record.violations.push(...tabs.flatMap((tab) => checkShown(tab, owner)))
  }

  const heal = () => tabs.forEach((tab) => (tab.fault = ignore))

  const steps = {
    send: (tab) => void tab.client.send(type(tab)).catch(ignore),
    type,
    approve: (tab) => answer(tab, true),
    decline: (tab) => answer(tab, false),
    stop: ({ client }) => void client.stop(),
    retry(tab) {
      // After a failed edit, Try again sends the draft as that edit.
      if (tab.editedId) allowEdit(tab, tab.editedId, tab.client.getSnapshot().draft.text)
      void tab.client.retry()
    },
    edit(tab) {
      const { messages, status } = tab.client.getSnapshot()
      const message = pick(messages.filter(({ role }) => role === 'user'))
      if (!message || !['idle', 'paused'].includes(status)) return
      const word = newWord()
      allowEdit(tab, (tab.editedId = message.id), word)
      tab.client.edit(message.id, word).then(() => seen.add('edited'), ignore)
    },
    reload: (tab) => tab.reload(),
    loseRequest: (tab) => lose(tab, 'request'),
    loseReply: (tab) => lose(tab, 'reply'),
    cutReply: (tab) => lose(tab, Math.floor(next() * 900)),
    failModel: () => record.modelFaults.push(...pick([['cut'], ['refusal'], [undefined, 'cut']])),
    async restart({ client }) {
      const query = new URLSearchParams({ thread: client.getSnapshot().threadId })
      await fetch(`${stack.url}/restart?${query}`, { method: 'POST', headers: bearer(owner.token) })
    },
    switchTenant: () =>
      leaveOwner(async () => {
        heal()
        await becomeOwner(owner.user, owner.site === 'north' ? 'south' : 'north')
        signIn()
      }),
    signOut: (tab) =>
      leaveOwner(async () => {
        heal()
        // Signing out erases what was not yet sent, on purpose.
        const unsent = wordsIn(tabs.map(({ sessionItems }) => sessionItems))
        for (const each of owners.values()) for (const word of unsent) each.discarded.add(word)
        tab.client.reset()
        await browser.settle()
        for (const { client } of tabs) {
          const status = await client.listChats().then(
            () => 200,
            (error) => error.status,
          )
          if (status !== 401) record.violations.push(`3: after sign-out, a tab got ${status}`)
        }
        await becomeOwner(owner.user === 'ann' ? 'bob' : 'ann', 'north')
        signIn()
      }),
  }

  /** Steps that suit the moment are likelier. A fault is followed by something for it to hit. */
  function chooseSteps(tab) {
    const { status, messages, error } = tab.client.getSnapshot()
    const actions =
      status === 'paused'
        ? ['approve', 'approve', 'approve', 'approve', 'decline', 'send', 'retry', 'edit']
        : status !== 'idle'
          ? ['stop', 'stop', 'restart', 'restart', 'reload', 'type', 'send']
          : messages.length === 0
            ? ['send']
            : ['send', 'send', 'retry', 'retry', 'edit', error ? 'retry' : 'send']
    const [roll, action] = [next(), pick(actions)]
    const fault = pick(['loseRequest', 'loseReply', 'loseReply', 'cutReply', 'failModel'])
    const upset = pick(['reload', 'reload', 'restart', 'type', 'signOut', 'switchTenant'])
    return roll < 0.25 ? [fault, action] : roll < 0.4 ? [upset] : [action]
  }

  try {
    await browser.settle()
    for (let count = 0, index = 0; count < STEPS; count++) {
      if (next() < 0.3) index = 1 - index
      for (const name of chooseSteps(tabs[index])) {
        log.push(`${name} in tab ${index}`)
        seen.add(name)
        await steps[name](tabs[index])
      }
      const wait = next()
      if (wait < 0.5) await browser.settle()
      else await sleep((wait - 0.5) * 300)
    }

    heal()
    record.modelFaults.length = 0
    for (owner of owners.values()) {
      signIn()
      await browser.settle()
      // The user looks at each tab.
      for (const tab of tabs) tab.dispatch('focus')
      const context = { stack, browser, tabs, owner, record, seen, probe: () => newWord('talk') }
      record.violations.push(...(await checkOwner(context)))
    }
  } catch (error) {
    record.violations.push(String(error.stack))
  } finally {
    browser.close()
  }
  return { seed, violations: record.violations, log, seen, writes: record.writes.length }
}
