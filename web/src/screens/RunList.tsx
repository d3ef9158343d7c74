// The user's runs, or those that others have shared, with filters.
import { type ReactNode, useState } from 'react'
import { Link } from 'wouter'
import type { Schemas } from '../api/client'
import { NOTICE_MS, useRuns } from '../api/queries'
import { SearchBox } from '../ui/controls'
import { ago, duration, spending } from '../ui/format'
import { Page } from '../ui/Frame'
import { useSettled } from '../ui/hooks'
import { Empty, Mark, More, Pending } from '../ui/States'

const STATUSES = {
  queued: 'Queued',
  running: 'Running',
  succeeded: 'Succeeded',
  failed: 'Failed',
  cancelled: 'Cancelled',
}

export function RunList(): ReactNode {
  const [search, setSearch] = useState('')
  const [status, setStatus] = useState<Schemas['Status']>()
  const [kind, setKind] = useState('')
  const [shared, setShared] = useState(false)
  const q = useSettled(search.trim())
  const runs = useRuns({ q, status, kind, shared, limit: 30 }, 2 * NOTICE_MS)
  return (
    <Page title="Runs">
      <div className="stack">
        <div className="section-head">
          <h1>Runs</h1>
          <SearchBox label="Search runs" value={search} onChange={setSearch} />
          <select
            aria-label="Whose"
            value={shared ? 'shared' : ''}
            onChange={(event) => setShared(event.target.value !== '')}
          >
            <option value="">Yours</option>
            <option value="shared">Shared with you</option>
          </select>
          <select
            aria-label="Status"
            value={status ?? ''}
            onChange={(event) => setStatus((event.target.value as Schemas['Status']) || undefined)}
          >
            <option value="">Any status</option>
            {Object.entries(STATUSES).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
          <select aria-label="Kind" value={kind} onChange={(event) => setKind(event.target.value)}>
            <option value="">Any kind</option>
            <option value="agent">By the agent</option>
            <option value="edit">By hand</option>
          </select>
        </div>
        {!runs.data && <Pending query={runs} />}
        {runs.data?.length === 0 && (
          <Empty
            title={
              q || status || kind
                ? 'No run matches these filters.'
                : shared
                  ? 'No run is shared with you.'
                  : 'Each message that you send becomes a run.'
            }
          />
        )}
        <ul className="list" aria-label="Runs">
          {runs.data?.map((run) => (
            <li key={run.id}>
              <Link href={`/runs/${run.id}`} className="list-row run-row">
                <Mark state={run.status} />
                <span className="clip">{run.name}</span>
                <span className="muted small-text wide-only">{spending([run.usage])}</span>
                <span className="muted small-text wide-only">
                  {run.endedAt
                    ? duration(run.endedAt - (run.startedAt ?? run.createdAt))
                    : run.queuePosition
                      ? `number ${run.queuePosition}`
                      : run.status}
                </span>
                <span className="muted small-text">{ago(run.createdAt)}</span>
              </Link>
            </li>
          ))}
        </ul>
        <More query={runs} label="Show older runs" />
      </div>
    </Page>
  )
}
