// The usage page.
import { Download } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { type Usage, type UsageRow, useCredits, useUsage } from '../api/billing'
import type { Schemas } from '../api/client'
import { formatExactMoney, pluralize } from '../lib/format'
import { BudgetUse, Figure } from '../ui/Figures'
import { Page } from '../ui/Layout'
import { EmptyState, Loading } from '../ui/States'
import { Table, TOKEN_HEADINGS, tokenCells } from '../ui/Table'
import { Ledger } from './Ledger'
import { sumUsage, totalsByName, type UsageTotals } from './totals'
import { UsageChart } from './UsageChart'

const PERIODS = [7, 30, 90, 365]

/** Shows the user's balance and spending, or everybody's spending to an administrator. */
export function UsagePage({ admin }: { admin: boolean }): ReactNode {
  const [days, setDays] = useState(30)
  const [all, setAll] = useState(false)
  const credits = useCredits()
  const usage = useUsage(days, all)

  return (
    <Page title="Usage">
      <div className="stack usage-page">
        <div className="section-head">
          <h1>Usage</h1>
          {admin && (
            <select
              aria-label="Whose"
              value={all ? 'all' : ''}
              onChange={(event) => setAll(event.target.value !== '')}
            >
              <option value="">Yours</option>
              <option value="all">Everybody’s</option>
            </select>
          )}
          <select
            aria-label="Period"
            value={days}
            onChange={(event) => setDays(Number(event.target.value))}
          >
            {PERIODS.map((period) => (
              <option key={period} value={period}>
                Last {period} days
              </option>
            ))}
          </select>
          <a
            href={`/api/v1/usage.csv?days=${days}&all=${all}`}
            download
            className="button"
            aria-label="Download CSV"
          >
            <Download size={15} aria-hidden /> CSV
          </a>
        </div>
        {credits.data && usage.data ? (
          <>
            <div className="figures">
              {!usage.data.all && <OwnFigures credits={credits.data} />}
              <Total usage={usage.data} />
            </div>
            <Spending usage={usage.data} />
            {!usage.data.all && <Ledger credits={credits.data.enabled} />}
          </>
        ) : (
          <Loading query={credits.data ? usage : credits} />
        )}
      </div>
    </Page>
  )
}

function OwnFigures({ credits }: { credits: Schemas['Credits'] }): ReactNode {
  return (
    <>
      {credits.enabled && (
        <Figure name="Balance" value={formatExactMoney(credits.balanceMicros)}>
          {credits.heldMicros > 0
            ? `${formatExactMoney(credits.heldMicros)} of it is held for calls under way`
            : 'An administrator grants credit'}
        </Figure>
      )}
      <Figure name="This month" value={formatExactMoney(credits.monthSpentMicros)}>
        <BudgetUse spent={credits.monthSpentMicros} budget={credits.monthlyBudgetMicros} />
      </Figure>
    </>
  )
}

function Total({ usage }: { usage: Usage }): ReactNode {
  const { costMicros, calls, unpricedCalls } = sumUsage(usage.rows)
  return (
    <Figure name={`Last ${usage.days} days`} value={formatExactMoney(costMicros)}>
      {pluralize(calls, 'call')}
      {unpricedCalls > 0 && `, ${unpricedCalls.toLocaleString('en')} with no price`}
    </Figure>
  )
}

function Spending({ usage }: { usage: Usage }): ReactNode {
  const { rows, days, all } = usage
  if (rows.length === 0) {
    return <EmptyState title={`No model was called in the last ${days} days.`} />
  }

  return (
    <>
      <UsageChart usage={usage} />
      {all && (
        <Breakdown
          title="By user"
          head={['User']}
          rows={rows}
          names={({ user }) => [user ?? 'Foreign runs']}
        />
      )}
      <Breakdown
        title="By model and purpose"
        head={['Model', 'Purpose']}
        rows={rows}
        names={({ model, purpose }) => [model, purpose]}
      />
    </>
  )
}

interface BreakdownProps {
  title: string
  head: string[]
  rows: UsageRow[]
  names: (row: UsageRow) => string[]
}

function Breakdown({ title, head, rows, names }: BreakdownProps): ReactNode {
  const charged = rows.some(({ chargedMicros }) => chargedMicros !== 0)
  return (
    <>
      <h2>{title}</h2>
      <Table
        label={title}
        head={[...head, 'Cost', ...(charged ? ['Charged'] : []), 'Calls', ...TOKEN_HEADINGS]}
        textColumns={head.length}
        rows={totalsByName(rows, names).map((group) => [
          ...group.names,
          describeCost(group),
          ...(charged ? [formatExactMoney(group.chargedMicros)] : []),
          group.calls.toLocaleString('en'),
          ...tokenCells(group),
        ])}
      />
    </>
  )
}

function describeCost({ calls, unpricedCalls, costMicros }: UsageTotals): string {
  if (unpricedCalls === calls) return 'no price'
  return unpricedCalls > 0
    ? `at least ${formatExactMoney(costMicros)}`
    : formatExactMoney(costMicros)
}
