import { expect, test } from 'vitest'
import { formatBytes, formatCost, formatDuration, formatMoney, formatUsage } from './format'

const CALL = { input: 1200, output: 300, cacheRead: 0, cacheWrite: 0, costMicros: 8100 }

test.each([
  [-5, '0.0 s'],
  [2500, '2.5 s'],
  [59_900, '59 s'],
  [90_000, '1 min 30 s'],
  [3_660_000, '1 h 1 min'],
])('%i ms is %s', (milliseconds, text) => {
  expect(formatDuration(milliseconds)).toBe(text)
})

test('an amount below one cent is not rounded to zero', () => {
  expect(formatMoney(400)).toBe('$0.0004')
  expect(formatCost(1)).toBe('$0.000001')
})

test('usage has a cost only if every call has a price', () => {
  expect(formatUsage([CALL, CALL])).toBe('3K tokens · $0.02')
  expect(formatUsage([CALL, { ...CALL, costMicros: null }])).toBe('3K tokens')
})

test('usage says when it is estimated, and is empty without calls', () => {
  expect(formatUsage([{ ...CALL, estimated: true }])).toBe('about 1.5K tokens · $0.0081')
  expect(formatUsage([])).toBe('')
})

test('sizes use binary units', () => {
  expect([1023, 1536, 2 ** 30].map(formatBytes)).toEqual(['1,023 B', '1.5 KiB', '1 GiB'])
})
