// A few amounts side by side, each with a note and, against a budget, a bar.
import type { ReactNode } from 'react'
import { exactMoney } from '../ui/format'

export function Figure({
  name,
  value,
  children,
}: {
  name: string
  value: string
  children?: ReactNode
}): ReactNode {
  return (
    <div className="card figure" role="group" aria-label={name}>
      <p className="muted small-text">{name}</p>
      <p className="amount">{value}</p>
      <div className="muted small-text">{children}</div>
    </div>
  )
}

export function Against({
  spent,
  budget,
}: {
  spent: number
  budget: number | null | undefined
}): ReactNode {
  if (budget == null) return 'No budget'
  return (
    <>
      of a budget of {exactMoney(budget)}
      <Bar used={spent} of={budget} />
    </>
  )
}

export function Bar({ used, of }: { used: number; of: number }): ReactNode {
  return (
    <div className="track" aria-hidden>
      {(used > 0 || of === 0) && (
        <span
          className={used >= of ? 'failed' : undefined}
          style={{ width: `${used >= of ? 100 : (100 * used) / of}%` }}
        />
      )}
    </div>
  )
}
