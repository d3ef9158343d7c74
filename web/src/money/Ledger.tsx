// The user's grants and calls, newest first.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { api, must } from '../api/client'
import { usePages } from '../api/queries'
import { exactMoney, moment } from '../ui/format'
import { More, Pending } from '../ui/States'
import { Table } from '../ui/Table'

const KINDS = { grant: 'Grant', call: 'Call', correction: 'Correction' }

export function Ledger({ credits }: { credits: boolean }): ReactNode {
  const ledger = usePages(['ledger'], (cursor) =>
    must(api.GET('/api/v1/credits/ledger', { params: { query: { cursor, limit: 20 } } })),
  )
  if (!ledger.data) return <Pending query={ledger} />
  if (ledger.data.length === 0) return null
  return (
    <>
      <h2>Your ledger</h2>
      <Table
        label="Ledger"
        head={['When', 'Entry', 'For', 'Cost', ...(credits ? ['Credit'] : [])]}
        texts={3}
        rows={ledger.data.map(({ at, kind, runId, model, note, costMicros, amountMicros }) => [
          moment(at),
          kind === 'grant' && amountMicros < 0 ? 'Taken back' : KINDS[kind],
          runId ? (
            <Link href={`/runs/${runId}`} className="link">
              {model ?? 'A run'}
            </Link>
          ) : (
            <span className="note">{note ?? model}</span>
          ),
          kind === 'grant' ? '' : costMicros == null ? 'no price' : exactMoney(costMicros),
          ...(credits ? [`${amountMicros > 0 ? '+' : ''}${exactMoney(amountMicros)}`] : []),
        ])}
      />
      <More query={ledger} label="Show older entries" />
    </>
  )
}
