import { h, type FunctionalComponent, type VNode } from 'vue'
import { adoptStyles } from '../styles.ts'
import { lazyModule } from './lazy.ts'
import { schedule, unschedule } from './pace.ts'

const math = lazyModule(() => import('../markdown/math.ts'))

/** The drawing that each formula's element still waits for. */
const jobs = new Map<HTMLElement, () => void>()

function cancel({ el }: VNode) {
  const job = jobs.get(el as HTMLElement)
  if (job) unschedule(job)
  jobs.delete(el as HTMLElement)
}

function sourceOf(tex: string) {
  return Object.assign(document.createElement('code'), { textContent: tex })
}

/**
 * A formula, or its source if it cannot be typeset. It has no state of its own: an answer can hold
 * thousands, and the garbage collector stops the page for as long as it takes to visit them.
 */
export const MathFormula: FunctionalComponent<{ tex: string; display: boolean }> = (props) => {
  const { tex, display } = props
  const typesetter = math.module.value
  const isLoading = !typesetter && !math.isMissing.value

  function draw(node: VNode) {
    const target = node.el as HTMLElement
    cancel(node)
    target.setAttribute('aria-busy', 'true')
    if (isLoading) return
    function job() {
      jobs.delete(target)
      if (typesetter) adoptStyles(target, typesetter.styles)
      target.replaceChildren(typesetter?.typeset(tex, display) ?? sourceOf(tex))
      target.removeAttribute('aria-busy')
    }
    jobs.set(target, job)
    schedule(job)
  }

  return h('span', {
    class: ['bc-math', display ? 'bc-display' : tex.length > 40 && 'bc-long'],
    tabindex: display ? 0 : undefined,
    onVnodeBeforeMount: () => void math.load(),
    onVnodeMounted: draw,
    onVnodeUpdated: draw,
    onVnodeUnmounted: cancel,
  })
}
MathFormula.props = ['tex', 'display']
