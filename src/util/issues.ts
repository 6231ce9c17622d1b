import type * as z from 'zod'

/** Where a schema issue is, such as `messages[2].content`. */
export function issuePath(issue: z.core.$ZodIssue, root = ''): string {
  return issue.path.reduce<string>(
    (path, key) =>
      typeof key === 'number' ? `${path}[${key}]` : `${path && `${path}.`}${String(key)}`,
    root,
  )
}
