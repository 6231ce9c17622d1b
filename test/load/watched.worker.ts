// workerd does not report these by itself.
addEventListener('unhandledrejection', ({ reason }) => console.error(`Unhandled: ${reason?.stack}`))

export { default, Pauses, Thread, ThreadList } from '../../src/worker.ts'
