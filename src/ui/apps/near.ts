import { onMounted, onUnmounted, shallowRef, type Ref } from 'vue'

/** How far outside the chat's visible part a view still runs. */
const MARGIN = '400px 0px'

/** Whether an element of the transcript is in sight, or nearly. */
export function useNear(element: Ref<HTMLElement | undefined>) {
  const isNear = shallowRef(false)
  let observer: IntersectionObserver | undefined
  onMounted(() => {
    const target = element.value as HTMLElement
    observer = new IntersectionObserver(
      (entries) => (isNear.value = !!entries.at(-1)?.isIntersecting),
      { root: target.closest('.bc-scroll'), rootMargin: MARGIN },
    )
    observer.observe(target)
  })
  onUnmounted(() => observer?.disconnect())
  return isNear
}
