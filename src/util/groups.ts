/** Cuts a list into groups of at most `size` items. */
export function groupsOf<T>(items: T[], size: number): T[][] {
  const count = Math.ceil(items.length / size)
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size))
}

/** Works on `size` items at a time. */
export async function inGroups<T>(items: T[], size: number, work: (item: T) => Promise<unknown>) {
  for (const group of groupsOf(items, size)) await Promise.all(group.map(work))
}
