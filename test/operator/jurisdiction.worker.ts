import app from '../../src/worker.ts'

// Local workerd has no jurisdictions. Here each gives its objects other names, as the real ones do.
function withJurisdictions(env) {
  const wrap = (namespace) => ({
    getByName: () => {
      throw new Error('This object would be made outside the jurisdiction.')
    },
    jurisdiction: (place) => ({ getByName: (name) => namespace.getByName(`${place}/${name}`) }),
  })
  const { THREADS, THREAD_LISTS, PAUSES } = env
  return { ...env, THREADS: wrap(THREADS), THREAD_LISTS: wrap(THREAD_LISTS), PAUSES: wrap(PAUSES) }
}

const placed = (Base) =>
  class extends Base {
    constructor(ctx, env) {
      super(ctx, withJurisdictions(env))
    }
  }

export const Thread = placed(app.Thread)
export const ThreadList = placed(app.ThreadList)
export const { Pauses } = app

export default {
  fetch: (request, env, ctx) => app.fetch(request, withJurisdictions(env), ctx),
}
