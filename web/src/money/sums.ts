// Rows of usage, added up by day or by name.
import type { Usage, UsageRow } from '../api/money'

const DAY = 86_400_000
const NOTHING = {
  calls: 0,
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  costMicros: 0,
  unpricedCalls: 0,
  chargedMicros: 0,
}

export type Sum = typeof NOTHING

export function sum(rows: UsageRow[]): Sum {
  const total = { ...NOTHING }
  for (const row of rows)
    for (const field of Object.keys(total) as (keyof Sum)[]) total[field] += row[field]
  return total
}

/** The dearest first. */
export function byNames(
  rows: UsageRow[],
  names: (row: UsageRow) => string[],
): (Sum & { names: string[] })[] {
  return [...grouped(rows, (row) => JSON.stringify(names(row))).values()]
    .map((group) => ({ ...sum(group), names: names(group[0]!) }))
    .sort((a, b) => b.costMicros - a.costMicros || b.calls - a.calls)
}

/** Every day of the span, the quiet ones too, oldest first. */
export function byDay({ rows, days, until }: Usage): (Sum & { day: number })[] {
  const groups = grouped(rows, (row) => row.day)
  return Array.from({ length: days }, (_, index) => {
    const day = (Math.floor(until / DAY) - days + 1 + index) * DAY
    return { ...sum(groups.get(day) ?? []), day }
  })
}

function grouped<K>(rows: UsageRow[], key: (row: UsageRow) => K): Map<K, UsageRow[]> {
  const groups = new Map<K, UsageRow[]>()
  for (const row of rows) {
    const group = groups.get(key(row)) ?? []
    group.push(row)
    groups.set(key(row), group)
  }
  return groups
}
