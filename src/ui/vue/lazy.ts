import { defineComponent, h, shallowRef, type Component } from 'vue'
import { useWidget } from './context.ts'

/** After this long, what waits for a module shows without it. */
const PATIENCE_MS = 1000

/** Code that is fetched on first need. */
export function lazyModule<Module>(importModule: () => Promise<Module>) {
  const module = shallowRef<Module>()
  /** Whether the module is slow to come, or has failed to. */
  const isMissing = shallowRef(false)
  let loading: Promise<unknown> | undefined

  async function attempt() {
    const timer = setTimeout(() => (isMissing.value = true), PATIENCE_MS)
    module.value = await importModule().catch(() => (loading = undefined))
    isMissing.value = !module.value
    clearTimeout(timer)
  }

  /** Never rejects. After a failure, the next call tries again. */
  const load = () => (loading ??= attempt())
  return { module, isMissing, load }
}

/** A component that is fetched when it is first shown. If that fails, it offers to try again. */
export function lazyView<View extends Component>(importView: () => Promise<{ default: View }>) {
  const { module, isMissing, load } = lazyModule(importView)
  const wrapper = defineComponent({
    inheritAttrs: false,
    setup(_, { attrs, slots }) {
      const { strings } = useWidget()
      const retry = () =>
        h('div', { class: 'bc-error', role: 'alert' }, [
          strings.value.errorOffline,
          h('button', { type: 'button', class: 'bc-button', onClick: load }, strings.value.retry),
        ])
      void load()
      return () =>
        module.value ? h(module.value.default, attrs, slots) : isMissing.value && retry()
    },
  })
  return wrapper as unknown as View
}
