import { onMounted, onUpdated, shallowRef } from 'vue'

/** How many of `total` items to draw. It grows in each frame, so that no one task is long. */
export function useGradualLimit(total: () => number, perFrame: number) {
  const limit = shallowRef(perFrame)
  let frame = 0

  function raise() {
    cancelAnimationFrame(frame)
    if (limit.value < total()) frame = requestAnimationFrame(() => (limit.value += perFrame))
  }

  onMounted(raise)
  onUpdated(raise)
  return limit
}
