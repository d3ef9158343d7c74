// The ledger on the usage page.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { usePagedQuery } from '../api/cache'
import { api, unwrap } from '../api/client'
import { formatCost, formatDateTime, formatExactMoney } from '../lib/format'
import { Loading, LoadMore } from '../ui/States'
import { Table } from '../ui/Table'

const ENTRY_LABELS = { grant: 'Grant', call: 'Call', correction: 'Correction' }

/** Lists the user's grants and model calls, newest first. */
export function Ledger({ credits }: { credits: boolean }): ReactNode {
  const ledger = usePagedQuery(['ledger'], (cursor) =>
    unwrap(api.GET('/api/v1/credits/ledger', { params: { query: { cursor, limit: 20 } } })),
  )
  if (!ledger.data) return <Loading query={ledger} />
  if (ledger.data.length === 0) return null

  return (
    <>
      <h2>Your ledger</h2>
      <Table
        label="Ledger"
        head={['When', 'Entry', 'For', 'Cost', ...(credits ? ['Credit'] : [])]}
        textColumns={3}
        rows={ledger.data.map(({ at, kind, runId, model, note, costMicros, amountMicros }) => [
          formatDateTime(at),
          kind === 'grant' && amountMicros < 0 ? 'Deducted' : ENTRY_LABELS[kind],
          runId ? (
            <Link href={`/runs/${runId}`} className="link">
              {model ?? 'A run'}
            </Link>
          ) : (
            <span className="note">{note ?? model}</span>
          ),
          kind === 'grant' ? '' : formatCost(costMicros),
          ...(credits ? [`${amountMicros > 0 ? '+' : ''}${formatExactMoney(amountMicros)}`] : []),
        ])}
      />
      <LoadMore query={ledger} label="Show older entries" />
    </>
  )
}
