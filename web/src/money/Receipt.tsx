// What the meter counted for a run. For one that it never saw, the agent's own figures stand in its place.
import { memo, type ReactNode, useState } from 'react'
import type { Schemas } from '../api/client'
import { useReceipt } from '../api/money'
import type { RunView } from '../live/fold'
import { UsageTable } from '../run/UsageTable'
import { count, exactMoney, spending } from '../ui/format'
import { Failure } from '../ui/States'
import { BUCKET_NAMES, Table, tokenCells } from '../ui/Table'
import { Against, Figure } from './Figures'

const ROWS = 100

export const Receipt = memo(function Receipt({
  run,
  view,
}: {
  run: string
  view: RunView
}): ReactNode {
  const metered = view.calls[0]?.source === 'meter' ? view.calls.length : 0
  const receipt = useReceipt(run, `${metered} ${view.change?.status}`)
  const [shown, setShown] = useState(ROWS)
  if (!receipt.data?.calls.length) {
    return (
      <>
        {(metered === 0 || !receipt.isFetching) && <UsageTable view={view} />}
        {metered > 0 && <Failure error={receipt.error} retry={() => void receipt.refetch()} />}
      </>
    )
  }
  const { calls, work, repair, spentMicros, heldMicros, budgetMicros, chargedMicros, agentUsage } =
    receipt.data
  const repairs = calls.filter(({ purpose }) => purpose === 'repair').length
  const charged = calls.some((call) => call.chargedMicros !== 0)
  const own = (view.builder || view.mirror) && agentUsage && spending([agentUsage])
  return (
    <>
      <h2>Receipt</h2>
      <div className="figures">
        <Figure name="Spent" value={exactMoney(spentMicros)}>
          <Against spent={spentMicros} budget={budgetMicros} />
          {heldMicros > 0 && <p>{exactMoney(heldMicros)} is held for calls under way</p>}
        </Figure>
        <Part name="Requested work" total={work} calls={calls.length - repairs} />
        <Part name="Repair" total={repair} calls={repairs} />
        {charged && <Figure name="Charged to credits" value={exactMoney(chargedMicros)} />}
      </div>
      <Table
        label="Usage"
        head={['Model', 'Purpose', ...BUCKET_NAMES, 'Cost', ...(charged ? ['Charged'] : [])]}
        texts={2}
        rows={calls
          .slice(0, shown)
          .map((call) => [
            call.model,
            call.estimated ? `${call.purpose}, estimated` : call.purpose,
            ...tokenCells(call),
            cost(call),
            ...(charged ? [exactMoney(call.chargedMicros)] : []),
          ])}
      />
      {calls.length > shown && (
        <button type="button" className="button more" onClick={() => setShown(shown + ROWS)}>
          Show later calls ({(calls.length - shown).toLocaleString('en')})
        </button>
      )}
      {calls.some(({ estimated }) => estimated) && (
        <p className="muted small-text">
          A call is estimated when its provider’s count did not arrive.
        </p>
      )}
      {own && <p className="muted small-text">The agent’s own count, which is not added: {own}.</p>}
    </>
  )
})

function Part({
  name,
  total,
  calls,
}: {
  name: string
  total: Schemas['UsageTotal']
  calls: number
}): ReactNode {
  const tokens = spending([{ ...total, costMicros: null }])
  return (
    <Figure name={name} value={calls === 0 ? exactMoney(0) : cost(total)}>
      {[count(calls, 'call'), tokens].filter(Boolean).join(' · ')}
    </Figure>
  )
}

function cost({ costMicros }: Schemas['UsageTotal']): string {
  return costMicros == null ? 'no price' : exactMoney(costMicros)
}
