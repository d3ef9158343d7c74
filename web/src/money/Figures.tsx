// A few amounts side by side, each with a note and, against a budget, a bar.
import type { ReactNode } from 'react'
import { exactMoney } from '../ui/format'

export function Figure({ name, value, children }: { name: string; value: string; children?: ReactNode }): ReactNode {
  return (
    <div className="card figure" role="group" aria-label={name}>
      <p className="muted small-text">{name}</p>
      <p className="amount">{value}</p>
      <div className="muted small-text">{children}</div>
    </div>
  )
}

export function Against({ spent, budget }: { spent: number; budget: number | null | undefined }): ReactNode {
  if (budget == null) return 'No budget'
  return (
    <>
      of a budget of {exactMoney(budget)}
      <div className="track" aria-hidden>
        {(spent > 0 || budget === 0) && (
          <span
            className={spent >= budget ? 'failed' : undefined}
            style={{ width: `${spent >= budget ? 100 : (100 * spent) / budget}%` }}
          />
        )}
      </div>
    </>
  )
}
