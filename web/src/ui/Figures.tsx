// Headline figures and progress bars.
import type { ReactNode } from 'react'
import { formatExactMoney } from '../lib/format'

/** Shows a named amount on a card, with a note below it. */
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

/** Shows a budget, and a bar for how much of it is spent. */
export function BudgetUse({
  spent,
  budget,
}: {
  spent: number
  budget: number | null | undefined
}): ReactNode {
  if (budget == null) return 'No budget'
  return (
    <>
      of a budget of {formatExactMoney(budget)}
      <ProgressBar used={spent} of={budget} />
    </>
  )
}

/** Shows how much of a limit is used. */
export function ProgressBar({ used, of }: { used: number; of: number }): ReactNode {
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
