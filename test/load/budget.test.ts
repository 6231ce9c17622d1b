import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { MemoryLease } from '../../src/util/memory.ts'

const MIB = 1024 * 1024
let leases = []
function leaseOf(bytes, bodyBytes = 8 * MIB) {
  const lease = new MemoryLease({ bodyBytes })
  leases.push(lease)
  return lease.take(bytes) ? lease : undefined
}

beforeEach(() => void vi.useFakeTimers())
afterEach(() => {
  for (const lease of leases) lease.release()
  leases = []
  vi.useRealTimers()
})

test('memory goes back when its last holder lets go, and not before', () => {
  const lease = leaseOf(40 * MIB).share()
  lease.release()
  vi.advanceTimersByTime(600_000)
  expect(leaseOf(40 * MIB)).toBeUndefined()
  lease.release()
  expect(lease.take(1)).toBe(false)
  expect(leaseOf(40 * MIB)).toBeDefined()
})

test('the memory of a request that was ended without a word comes back', () => {
  leaseOf(40 * MIB)
  vi.clearAllTimers()
  expect(leaseOf(40 * MIB)).toBeUndefined()
  vi.advanceTimersByTime(31_000)
  expect(leaseOf(40 * MIB)).toBeDefined()
})

test('a raised bodyBytes is not refused for ever', () => {
  expect(leaseOf(90 * MIB, 30 * MIB)).toBeDefined()
})
