// What a run's model calls used: each by itself, or summed by model for a mirror and for a long run.
import { memo, type ReactNode } from 'react'
import type { Schemas } from '../api/client'
import type { RunView } from '../live/fold'
import { count, money } from '../ui/format'
import { BUCKET_NAMES, BUCKETS, Table, tokenCells } from '../ui/Table'

type Usage = Schemas['Usage']

const ROWS = 100

function summed(calls: Usage[]): Usage[] {
  const sums = new Map<string, Usage>()
  for (const call of calls) {
    const key = `${call.purpose}\n${call.model}`
    const sum = sums.get(key)
    if (!sum) {
      sums.set(key, { ...call })
      continue
    }
    for (const bucket of BUCKETS) sum[bucket] += call[bucket]
    sum.costMicros =
      sum.costMicros == null || call.costMicros == null ? null : sum.costMicros + call.costMicros
    sum.estimated ||= call.estimated
  }
  return [...sums.values()]
}

export const UsageTable = memo(function UsageTable({ view }: { view: RunView }): ReactNode {
  const rows = view.mirror || view.calls.length > ROWS ? summed(view.calls) : view.calls
  if (rows.length === 0) return null
  return (
    <>
      <h2>Usage</h2>
      <Table
        label="Usage"
        head={['Model', 'Purpose', ...BUCKET_NAMES, 'Cost']}
        texts={2}
        rows={rows
          .slice(0, ROWS)
          .map((row) => [
            row.model,
            row.estimated ? `${row.purpose}, estimated` : row.purpose,
            ...tokenCells(row),
            row.costMicros == null ? 'no price' : money(row.costMicros),
          ])}
      />
      {rows.length > ROWS && (
        <p className="muted small-text">Left out: {count(rows.length - ROWS, 'row')}.</p>
      )}
    </>
  )
})
