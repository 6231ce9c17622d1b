import type { Assessment, DemoConfig, Received } from '../api.ts'

async function load<T>(path: string, method = 'GET'): Promise<T> {
  const response = await fetch(`/api/${path}`, { method })
  return response.json()
}

export const loadConfig = () => load<DemoConfig>('config')
export const loadAssessments = () => load<Assessment[]>('assessments')
export const loadReceived = (thread: string) =>
  load<Received>(`received?${new URLSearchParams({ thread })}`)
