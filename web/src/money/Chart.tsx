// A bar for each day: its cost, or its tokens where nothing cost anything.
import type { ReactNode } from 'react'
import type { Usage } from '../api/money'
import { Folded } from '../ui/controls'
import { count, exactMoney } from '../ui/format'
import { BUCKETS, Table } from '../ui/Table'
import { byDay, type Sum } from './sums'

const DATE = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' })
const FULL_DATE = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' })

const tokens = (sum: Sum): number => BUCKETS.reduce((all, bucket) => all + sum[bucket], 0)

/** The next round number, so that the scale reads easily. */
function ceiling(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)))
  return ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit
}

export function Chart({ usage }: { usage: Usage }): ReactNode {
  const days = byDay(usage)
  const priced = days.some(({ costMicros }) => costMicros > 0)
  const value = (sum: Sum): number => (priced ? sum.costMicros : tokens(sum))
  const write = (amount: number): string =>
    priced ? exactMoney(amount) : amount.toLocaleString('en')
  const peak = days.reduce((most, day) => (value(day) > value(most) ? day : most))
  const top = ceiling(value(peak))
  const title = priced ? 'Cost by day' : 'Tokens by day'
  const date = days.length > 100 ? FULL_DATE : DATE
  return (
    <>
      <h2>{title}</h2>
      <div className="card chart small-text muted">
        <div className="scale" aria-hidden>
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{write(mark)}</span>
          ))}
        </div>
        {/* It is stretched to its box, so its labels stand outside it and keep their size. */}
        <svg
          viewBox={`0 0 ${days.length} 100`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`${title}. The highest is ${write(value(peak))}, on ${date.format(peak.day)}.`}
        >
          <path d={[0, 50, 100].map((y) => `M0 ${y}H${days.length}`).join('')} />
          {days.map((day, index) => {
            const height = value(day) > 0 ? Math.max(1, (100 * value(day)) / top) : 0
            return (
              <g key={day.day}>
                <title>{`${date.format(day.day)}: ${write(value(day))}, ${count(day.calls, 'call')}`}</title>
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
      <Folded className="aside" summary="The days as a table">
        <Table
          label="By day"
          head={['Day, in UTC', 'Calls', 'Tokens', 'Cost']}
          texts={1}
          rows={days
            .filter(({ calls }) => calls > 0)
            .map((day) => [
              date.format(day.day),
              day.calls.toLocaleString('en'),
              tokens(day).toLocaleString('en'),
              exactMoney(day.costMicros),
            ])}
        />
      </Folded>
    </>
  )
}
