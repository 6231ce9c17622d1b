import { onMounted, onUnmounted, shallowRef, type Ref } from 'vue'

/** Keeps `viewport` at the end of its growing content, until the reader scrolls up. */
export function useFollow(viewport: Ref<HTMLElement | undefined>) {
  const following = shallowRef(true)
  let lastTop = 0

  function onScroll() {
    if (!viewport.value) return
    const { scrollTop, scrollHeight, clientHeight } = viewport.value
    if (scrollHeight - scrollTop - clientHeight < 8) following.value = true
    else if (scrollTop < lastTop) following.value = false
    lastTop = scrollTop
  }

  function jumpToEnd() {
    viewport.value?.scrollTo(0, viewport.value.scrollHeight)
    onScroll()
  }

  // An editor that grows as the user types must not be scrolled out of sight.
  const isEditing = () => viewport.value?.querySelector('.bc-user .bc-editor:focus-within')
  const observer = new ResizeObserver(() => following.value && !isEditing() && jumpToEnd())
  onMounted(() => {
    if (!viewport.value) return
    for (const box of [viewport.value, ...viewport.value.children]) observer.observe(box)
  })
  onUnmounted(() => observer.disconnect())
  return { following, onScroll, jumpToEnd }
}
