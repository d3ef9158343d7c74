// The budget that a prompt box gives its runs.
import { type ReactNode, useId } from 'react'
import type { Schemas } from '../api/client'
import { useCredits } from '../api/money'
import { queries } from '../api/queries'
import { budgets } from '../project/unsent'
import { exactMoney } from '../ui/format'
import { useKept } from '../ui/kept'

/** In dollars; undefined for the server's default. It throws on a mistyped one, which must never mean no budget. */
export function budgetOf(keptAs: string): number | undefined {
  const typed = budgets.get(keptAs)?.trim()
  if (!typed) return undefined
  // Some phones have only a comma to offer. Before three digits it could as well group thousands.
  const usd = /^\$?\d*(\.\d*|,\d\d?)?$/.test(typed)
    ? Number(typed.replace('$', '').replace(',', '.'))
    : NaN
  if (!(usd > 0)) throw new Error('A budget is a number of dollars above 0, such as 2.50.')
  const highest = queries.getQueryData<Schemas['Credits']>(['credits'])?.highestBudgetMicros
  if (highest !== undefined && Math.round(usd * 1e6) > highest)
    throw new Error(`A run’s budget can be at most ${exactMoney(highest)}.`)
  return usd
}

export function BudgetField({ keptAs, focus }: { keptAs: string; focus: boolean }): ReactNode {
  const typed = useKept(budgets, keptAs)
  const credits = useCredits().data
  const note = useId()
  const fallback = credits?.defaultBudgetMicros
  return (
    <div className="budget row wrap small-text muted">
      <label className="row">
        Budget per run, in $
        <input
          inputMode="decimal"
          autoComplete="off"
          autoFocus={focus}
          aria-describedby={note}
          value={typed ?? ''}
          onChange={(event) => budgets.set(keptAs, event.target.value)}
        />
      </label>
      <span id={note}>
        {fallback != null && `${exactMoney(fallback)} if empty, `}
        {credits && `at most ${exactMoney(credits.highestBudgetMicros)}`}
      </span>
    </div>
  )
}
