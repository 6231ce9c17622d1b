import type { Assessment, DemoConfig, Received } from '../api.ts'

async function load<T>(path: string, method = 'GET'): Promise<T> {
  const response = await fetch(`/api/${path}`, { method })
  return response.json()
}

export const loadConfig = () => load<DemoConfig>('config')
export const loadAssessments = () => load<Assessment[]>('assessments')
export const loadReceived = () => load<Received>('received')
export const clearReceived = () => load<Received>('received', 'DELETE')
