// Adds up rows of usage, by day or by name.
import type { Usage, UsageRow } from '../api/billing'

const DAY_MS = 86_400_000
const ZERO = {
  calls: 0,
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  costMicros: 0,
  unpricedCalls: 0,
  chargedMicros: 0,
}

export type UsageTotals = typeof ZERO

/** Adds up every figure of these rows. */
export function sumUsage(rows: UsageRow[]): UsageTotals {
  const total = { ...ZERO }
  for (const row of rows) {
    for (const field of Object.keys(total) as (keyof UsageTotals)[]) total[field] += row[field]
  }

  return total
}

/** Adds up the rows that have the same names, and puts the most expensive group first. */
export function totalsByName(
  rows: UsageRow[],
  names: (row: UsageRow) => string[],
): (UsageTotals & { names: string[] })[] {
  return [...groupBy(rows, (row) => JSON.stringify(names(row))).values()]
    .map((group) => ({ ...sumUsage(group), names: names(group[0]!) }))
    .sort((a, b) => b.costMicros - a.costMicros || b.calls - a.calls)
}

/** Returns the totals of every day in the period, oldest first, including days with no usage. */
export function totalsByDay({ rows, days, until }: Usage): (UsageTotals & { day: number })[] {
  const groups = groupBy(rows, (row) => row.day)
  return Array.from({ length: days }, (_, index) => {
    const day = (Math.floor(until / DAY_MS) - days + 1 + index) * DAY_MS
    return { ...sumUsage(groups.get(day) ?? []), day }
  })
}

function groupBy<K>(rows: UsageRow[], key: (row: UsageRow) => K): Map<K, UsageRow[]> {
  const groups = new Map<K, UsageRow[]>()
  for (const row of rows) {
    const group = groups.get(key(row)) ?? []
    group.push(row)
    groups.set(key(row), group)
  }

  return groups
}
