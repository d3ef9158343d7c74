// The usage that a run's own events report.
import { memo, type ReactNode } from 'react'
import type { Schemas } from '../api/client'
import { formatMoney, pluralize } from '../lib/format'
import type { RunView } from '../live/view'
import { Table, TOKEN_HEADINGS, TOKEN_KINDS, tokenCells } from '../ui/Table'

type Usage = Schemas['Usage']

const MAX_ROWS = 100

function sumByModel(calls: Usage[]): Usage[] {
  const sums = new Map<string, Usage>()
  for (const call of calls) {
    const key = `${call.purpose}\n${call.model}`
    const sum = sums.get(key)
    if (!sum) {
      sums.set(key, { ...call })
      continue
    }

    for (const kind of TOKEN_KINDS) sum[kind] += call[kind]
    sum.costMicros =
      sum.costMicros == null || call.costMicros == null ? null : sum.costMicros + call.costMicros

    sum.estimated ||= call.estimated
  }

  return [...sums.values()]
}

/** Lists a run's model calls. For a mirror or a long run, it sums them by model and purpose. */
export const UsageTable = memo(function UsageTable({ view }: { view: RunView }): ReactNode {
  const rows = view.mirror || view.calls.length > MAX_ROWS ? sumByModel(view.calls) : view.calls
  if (rows.length === 0) return null

  return (
    <>
      <h2>Usage</h2>
      <Table
        label="Usage"
        head={['Model', 'Purpose', ...TOKEN_HEADINGS, 'Cost']}
        textColumns={2}
        rows={rows
          .slice(0, MAX_ROWS)
          .map((row) => [
            row.model,
            row.estimated ? `${row.purpose}, estimated` : row.purpose,
            ...tokenCells(row),
            row.costMicros == null ? 'no price' : formatMoney(row.costMicros),
          ])}
      />
      {rows.length > MAX_ROWS && (
        <p className="muted small-text">Left out: {pluralize(rows.length - MAX_ROWS, 'row')}.</p>
      )}
    </>
  )
})
