// What a run's model calls used: each by itself, or summed by model for a mirror and for a long run.
import { memo, type ReactNode } from 'react'
import type { Schemas } from '../api/client'
import type { RunView } from '../live/fold'
import { count, money } from '../ui/format'

type Usage = Schemas['Usage']

const ROWS = 100
const BUCKETS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const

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
    sum.costMicros = sum.costMicros == null || call.costMicros == null ? null : sum.costMicros + call.costMicros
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
      <div className="card table" role="region" aria-label="Usage" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {['Model', 'Purpose', 'Input', 'Cache read', 'Cache write', 'Output', 'Cost'].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, ROWS).map((row, index) => (
              <tr key={index}>
                <td>{row.model}</td>
                <td>{row.estimated ? `${row.purpose}, estimated` : row.purpose}</td>
                {BUCKETS.map((bucket) => (
                  <td key={bucket}>{row[bucket].toLocaleString('en')}</td>
                ))}
                <td>{row.costMicros == null ? 'no price' : money(row.costMicros)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > ROWS && <p className="muted small-text">Left out: {count(rows.length - ROWS, 'row')}.</p>}
    </>
  )
})
