import { createApp, ToolError } from '../../src/index.ts'

const app = createApp<{ REGION: string }>({
  authenticate: (request) => ({
    id: 'user-1',
    pinned: JSON.parse(request.headers.get('x-pins') ?? '{}'),
  }),

  /** Does what the call's arguments say, so that one Worker serves every test. */
  requestMeta(request, { metadata, user, env }) {
    console.log(`hook ${request.method}`)
    const seen = { request, metadata, user: user?.id, region: env.REGION }
    const args = request.method === 'tools/call' ? request.args : {}
    const failure = Object.assign(new Error(`No access to ${metadata.account}`), { detail: 42 })
    switch (args.hook) {
      case 'return':
        return args.value as Record<string, unknown> | undefined
      case 'wait':
        return scheduler.wait(20).then(() => ({ late: true }))
      case 'clock':
        return { now: Date.now() }
      case 'mutate':
        Object.assign(metadata.filter as object, { active: false })
        return Object.assign(metadata, { extra: true })
      case 'throw':
        throw failure
      case 'reject':
        return Promise.reject(failure)
      case 'explain':
        throw new ToolError('Pick an assessment first.')
      case 'bigint':
        return { big: 1n }
      default:
        if (metadata.denyReads) throw failure
        return { seen }
    }
  },

  onError(error) {
    const { message, detail } = error as { message: string; detail?: number }
    console.log(`onError ${message} ${detail}`)
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
