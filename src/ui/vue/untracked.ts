import { ReactiveEffect } from 'vue'

type Method = (...args: never[]) => unknown

/** The same methods, but an effect that calls one does not come to depend on what it reads. */
export function untracked<Methods extends Record<keyof Methods, Method>>(
  methods: Methods,
): Methods {
  const wrap =
    (method: Method): Method =>
    (...args) => {
      // It takes the dependencies in the caller's place, and drops them.
      const decoy = new ReactiveEffect(() => method(...args))
      try {
        return decoy.run()
      } finally {
        decoy.stop()
      }
    }
  return Object.fromEntries(
    Object.entries<Method>(methods).map(([name, method]) => [name, wrap(method)]),
  ) as Methods
}
