// The budget that a prompt box gives its runs.
import { type ReactNode, useId } from 'react'
import { useCredits } from '../api/billing'
import { queryClient } from '../api/cache'
import type { Schemas } from '../api/client'
import { formatExactMoney } from '../lib/format'
import { useStoreValue } from '../lib/store'
import { budgets } from '../projects/unsent'

/**
 * Returns the typed budget in dollars, or undefined for the server's default. It throws on a
 * mistyped one, which must never mean no budget.
 */
export function readBudget(storeKey: string): number | undefined {
  const typed = budgets.get(storeKey)?.trim()
  if (!typed) return undefined

  // Some phone keyboards have only a decimal comma. One before three digits is refused, since
  // it could be a thousands separator.
  const usd = /^\$?\d*(\.\d*|,\d\d?)?$/.test(typed)
    ? Number(typed.replace('$', '').replace(',', '.'))
    : NaN
  if (!(usd > 0)) throw new Error('A budget is a number of dollars above 0, such as 2.50.')

  const highest = queryClient.getQueryData<Schemas['Credits']>(['credits'])?.highestBudgetMicros
  if (highest !== undefined && Math.round(usd * 1e6) > highest) {
    throw new Error(`A run’s budget can be at most ${formatExactMoney(highest)}.`)
  }

  return usd
}

/** The field for a run's budget, with the server's default and limit. */
export function BudgetField({ storeKey, focus }: { storeKey: string; focus: boolean }): ReactNode {
  const typed = useStoreValue(budgets, storeKey)
  const credits = useCredits().data
  const note = useId()
  const defaultBudget = credits?.defaultBudgetMicros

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
          onChange={(event) => budgets.set(storeKey, event.target.value)}
        />
      </label>
      <span id={note}>
        {defaultBudget != null && `${formatExactMoney(defaultBudget)} if empty, `}
        {credits && `at most ${formatExactMoney(credits.highestBudgetMicros)}`}
      </span>
    </div>
  )
}
