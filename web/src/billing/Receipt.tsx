// The receipt on a run's page.
import { memo, type ReactNode, useState } from 'react'
import { useReceipt } from '../api/billing'
import type { Schemas } from '../api/client'
import { formatCost, formatExactMoney, formatUsage, pluralize } from '../lib/format'
import type { RunView } from '../live/view'
import { BudgetUse, Figure } from '../ui/Figures'
import { ErrorNotice } from '../ui/States'
import { Table, TOKEN_HEADINGS, tokenCells } from '../ui/Table'
import { UsageTable } from './UsageTable'

const PAGE_ROWS = 100

/**
 * Shows what the meter counted for a run. If the meter saw no call, it shows the agent's own
 * figures.
 */
export const Receipt = memo(function Receipt({
  run,
  view,
}: {
  run: string
  view: RunView
}): ReactNode {
  const metered = view.calls[0]?.source === 'meter' ? view.calls.length : 0
  const receipt = useReceipt(run, `${metered} ${view.statusChange?.status}`)
  const [shown, setShown] = useState(PAGE_ROWS)
  if (!receipt.data?.calls.length) {
    return (
      <>
        {(metered === 0 || !receipt.isFetching) && <UsageTable view={view} />}
        {metered > 0 && <ErrorNotice error={receipt.error} retry={() => void receipt.refetch()} />}
      </>
    )
  }

  const { calls, work, repair, spentMicros, heldMicros, budgetMicros, chargedMicros, agentUsage } =
    receipt.data
  const repairs = calls.filter(({ purpose }) => purpose === 'repair').length
  const charged = calls.some((call) => call.chargedMicros !== 0)
  const agentCount = (view.builder || view.mirror) && agentUsage && formatUsage([agentUsage])

  return (
    <>
      <h2>Receipt</h2>
      <div className="figures">
        <Figure name="Spent" value={formatExactMoney(spentMicros)}>
          <BudgetUse spent={spentMicros} budget={budgetMicros} />
          {heldMicros > 0 && <p>{formatExactMoney(heldMicros)} is held for calls under way</p>}
        </Figure>
        <Subtotal name="Requested work" total={work} calls={calls.length - repairs} />
        <Subtotal name="Repair" total={repair} calls={repairs} />
        {charged && <Figure name="Charged to credits" value={formatExactMoney(chargedMicros)} />}
      </div>
      <Table
        label="Usage"
        head={['Model', 'Purpose', ...TOKEN_HEADINGS, 'Cost', ...(charged ? ['Charged'] : [])]}
        textColumns={2}
        rows={calls
          .slice(0, shown)
          .map((call) => [
            call.model,
            call.estimated ? `${call.purpose}, estimated` : call.purpose,
            ...tokenCells(call),
            formatCost(call.costMicros),
            ...(charged ? [formatExactMoney(call.chargedMicros)] : []),
          ])}
      />
      {calls.length > shown && (
        <button type="button" className="button more" onClick={() => setShown(shown + PAGE_ROWS)}>
          Show later calls ({(calls.length - shown).toLocaleString('en')})
        </button>
      )}
      {calls.some(({ estimated }) => estimated) && (
        <p className="muted small-text">
          A call is estimated when its provider’s count did not arrive.
        </p>
      )}
      {agentCount && (
        <p className="muted small-text">The agent’s own count, which is not added: {agentCount}.</p>
      )}
    </>
  )
})

function Subtotal({
  name,
  total,
  calls,
}: {
  name: string
  total: Schemas['UsageTotal']
  calls: number
}): ReactNode {
  const tokens = formatUsage([{ ...total, costMicros: null }])
  return (
    <Figure name={name} value={calls === 0 ? formatExactMoney(0) : formatCost(total.costMicros)}>
      {[pluralize(calls, 'call'), tokens].filter(Boolean).join(' · ')}
    </Figure>
  )
}
