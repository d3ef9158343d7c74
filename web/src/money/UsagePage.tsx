// The user's balance and spending, or everybody's spending for an administrator.
import { Download } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { type Usage, type UsageRow, useCredits, useUsage } from '../api/money'
import { count, exactMoney } from '../ui/format'
import { Page } from '../ui/Frame'
import { Empty, Pending } from '../ui/States'
import { BUCKET_NAMES, Table, tokenCells } from '../ui/Table'
import { Chart } from './Chart'
import { Against, Figure } from './Figures'
import { Ledger } from './Ledger'
import { byNames, sum } from './sums'

const SPANS = [7, 30, 90, 365]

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
            aria-label="Span"
            value={days}
            onChange={(event) => setDays(Number(event.target.value))}
          >
            {SPANS.map((span) => (
              <option key={span} value={span}>
                Last {span} days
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
              {!usage.data.all && credits.data.enabled && (
                <Figure name="Balance" value={exactMoney(credits.data.balanceMicros)}>
                  {credits.data.heldMicros > 0
                    ? `${exactMoney(credits.data.heldMicros)} of it is held for calls under way`
                    : 'An administrator grants credit'}
                </Figure>
              )}
              {!usage.data.all && (
                <Figure name="This month" value={exactMoney(credits.data.monthSpentMicros)}>
                  <Against
                    spent={credits.data.monthSpentMicros}
                    budget={credits.data.monthlyBudgetMicros}
                  />
                </Figure>
              )}
              <Total usage={usage.data} />
            </div>
            <Spending usage={usage.data} />
            {!usage.data.all && <Ledger credits={credits.data.enabled} />}
          </>
        ) : (
          <Pending query={credits.data ? usage : credits} />
        )}
      </div>
    </Page>
  )
}

function Total({ usage }: { usage: Usage }): ReactNode {
  const { costMicros, calls, unpricedCalls } = sum(usage.rows)
  return (
    <Figure name={`Last ${usage.days} days`} value={exactMoney(costMicros)}>
      {count(calls, 'call')}
      {unpricedCalls > 0 && `, ${unpricedCalls.toLocaleString('en')} with no price`}
    </Figure>
  )
}

function Spending({ usage }: { usage: Usage }): ReactNode {
  const { rows, days, all } = usage
  if (rows.length === 0) return <Empty title={`No model was called in the last ${days} days.`} />
  return (
    <>
      <Chart usage={usage} />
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
        head={[...head, 'Cost', ...(charged ? ['Charged'] : []), 'Calls', ...BUCKET_NAMES]}
        texts={head.length}
        rows={byNames(rows, names).map((group) => [
          ...group.names,
          group.unpricedCalls === group.calls
            ? 'no price'
            : `${group.unpricedCalls > 0 ? 'at least ' : ''}${exactMoney(group.costMicros)}`,
          ...(charged ? [exactMoney(group.chargedMicros)] : []),
          group.calls.toLocaleString('en'),
          ...tokenCells(group),
        ])}
      />
    </>
  )
}
