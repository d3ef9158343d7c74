// The chart on the usage page.
import type { ReactNode } from 'react'
import type { Usage } from '../api/billing'
import { formatExactMoney, pluralize } from '../lib/format'
import { Collapsible } from '../ui/controls'
import { Table, TOKEN_KINDS } from '../ui/Table'
import { totalsByDay, type UsageTotals } from './totals'

const DATE = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' })
const FULL_DATE = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' })

const totalTokens = (sum: UsageTotals): number =>
  TOKEN_KINDS.reduce((all, bucket) => all + sum[bucket], 0)

/** Returns the next round number, so that the scale reads easily. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)))
  return ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit
}

/** Draws a bar for each day: its cost, or its tokens if nothing had a cost. */
export function UsageChart({ usage }: { usage: Usage }): ReactNode {
  const days = totalsByDay(usage)
  const priced = days.some(({ costMicros }) => costMicros > 0)
  const value = (sum: UsageTotals): number => (priced ? sum.costMicros : totalTokens(sum))
  const format = (amount: number): string =>
    priced ? formatExactMoney(amount) : amount.toLocaleString('en')
  const peak = days.reduce((most, day) => (value(day) > value(most) ? day : most))
  const top = roundUp(value(peak))
  const title = priced ? 'Cost by day' : 'Tokens by day'
  const date = days.length > 100 ? FULL_DATE : DATE

  return (
    <>
      <h2>{title}</h2>
      <div className="card chart small-text muted">
        <div className="scale" aria-hidden>
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{format(mark)}</span>
          ))}
        </div>
        {/* It is stretched to its box, so its labels stand outside it and keep their size. */}
        <svg
          viewBox={`0 0 ${days.length} 100`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`${title}. The highest is ${format(value(peak))}, on ${date.format(peak.day)}.`}
        >
          <path d={[0, 50, 100].map((y) => `M0 ${y}H${days.length}`).join('')} />
          {days.map((day, index) => {
            const height = value(day) > 0 ? Math.max(1, (100 * value(day)) / top) : 0
            return (
              <g key={day.day}>
                <title>{`${date.format(day.day)}: ${format(value(day))}, ${pluralize(day.calls, 'call')}`}</title>
                <rect x={index} width={1} height={100} />
                <rect
                  className="bar"
                  x={index + 0.15}
                  y={100 - height}
                  width={0.7}
                  height={height}
                />
              </g>
            )
          })}
        </svg>
        <div className="dates" aria-hidden>
          <span>{date.format(days[0]?.day)}</span>
          <span>{date.format(days.at(-1)?.day)}</span>
        </div>
      </div>
      <Collapsible className="aside" summary="The days as a table">
        <Table
          label="By day"
          head={['Day, in UTC', 'Calls', 'Tokens', 'Cost']}
          textColumns={1}
          rows={days
            .filter(({ calls }) => calls > 0)
            .map((day) => [
              date.format(day.day),
              day.calls.toLocaleString('en'),
              totalTokens(day).toLocaleString('en'),
              formatExactMoney(day.costMicros),
            ])}
        />
      </Collapsible>
    </>
  )
}
