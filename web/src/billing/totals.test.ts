import { expect, test } from 'vitest'
import type { UsageRow } from '../api/billing'
import { sumUsage, totalsByDay, totalsByName } from './totals'

const DAY_MS = 86_400_000

function row(day: number, model: string, costMicros: number): UsageRow {
  return { ...sumUsage([]), day: day * DAY_MS, model, purpose: 'work', calls: 1, costMicros }
}

const ROWS = [row(10, 'small', 1), row(12, 'large', 5), row(12, 'small', 2)]

test('days with no usage are listed too', () => {
  const days = totalsByDay({ rows: ROWS, days: 3, until: 12.5 * DAY_MS, all: false })
  expect(days.map(({ costMicros }) => costMicros)).toEqual([1, 0, 7])
})

test('the most expensive group comes first', () => {
  expect(totalsByName(ROWS, ({ model }) => [model])).toMatchObject([
    { names: ['large'], calls: 1, costMicros: 5 },
    { names: ['small'], calls: 2, costMicros: 3 },
  ])
})
