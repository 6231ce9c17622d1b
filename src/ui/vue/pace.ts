import { nextTick, onUnmounted, shallowRef } from 'vue'

/** Script time in one frame, for all answers together. Laying out what it draws takes longer. */
const BUDGET_MS = 4
/** The least that a job counts for. A formula takes far longer to lay out than to make. */
const MIN_JOB_MS = 0.15

const queue = new Set<() => void>()
let isDraining = false
let spent = 0
let nextFrame: Promise<void> | undefined

/** An error in one of the page's own components rejects Vue's tick. */
const rendered = () => nextTick().catch(() => {})

function renewBudget() {
  return new Promise<void>((resolve) => {
    // A hidden tab has no frames.
    const timer = setTimeout(resolve, 100)
    // The timer puts the work in a task after the frame's own.
    requestAnimationFrame(() => setTimeout(() => resolve(clearTimeout(timer))))
  }).then(() => {
    spent = 0
    nextFrame = undefined
  })
}

async function drain() {
  isDraining = true
  // The loop also meets the jobs that are added while it runs.
  for (const job of queue) {
    if (spent > BUDGET_MS) await nextFrame
    await rendered()
    nextFrame ??= renewBudget()
    const start = performance.now()
    try {
      if (queue.delete(job)) job()
    } catch (error) {
      // The other answers must still be drawn.
      reportError(error)
    }
    await rendered()
    spent += Math.max(performance.now() - start, MIN_JOB_MS)
  }
  isDraining = false
}

/** Runs a small piece of drawing in turn with all others, a few in each frame, so that no task is long. */
export function schedule(job: () => void) {
  queue.add(job)
  if (!isDraining) void drain()
}

export const unschedule = (job: () => void) => queue.delete(job)

/** Schedules a component's drawing. `step` does a piece of it, and returns true if it has more. */
export function usePace(step: () => boolean | void) {
  const isPending = shallowRef(false)
  function job() {
    if (step()) queue.add(job)
    else isPending.value = false
  }
  function request() {
    isPending.value = true
    schedule(job)
  }
  onUnmounted(() => unschedule(job))
  return { request, isPending }
}
