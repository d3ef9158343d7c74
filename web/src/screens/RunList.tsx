// The user's runs, or those that others have shared, with filters.
import { type ReactNode, useState } from 'react'
import { Link } from 'wouter'
import type { Run, Schemas } from '../api/client'
import { NOTICE_MS, useRuns } from '../api/queries'
import { PullRequest } from '../run/Labels'
import { SearchBox } from '../ui/controls'
import { ago, completion, duration, spending } from '../ui/format'
import { Page } from '../ui/Frame'
import { useSettled } from '../ui/hooks'
import { Mark, StaleBadge } from '../ui/Mark'
import { Empty, More, Pending } from '../ui/States'

const STATUSES = {
  queued: 'Queued',
  running: 'Running',
  waiting: 'Waiting for approval',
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
            <option value="builder">By an outside agent</option>
            <option value="edit">By hand</option>
            <option value="mirror">Mirrored</option>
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
          >
            {!q && !status && !shared && (kind === '' || kind === 'mirror') && (
              <p>
                To watch an agent or a script that runs elsewhere, start it with{' '}
                <code className="command">appkiln mirror -- COMMAND</code>
              </p>
            )}
          </Empty>
        )}
        <ul className="list" aria-label="Runs">
          {runs.data?.map((run) => (
            <RunRow key={run.id} run={run} />
          ))}
        </ul>
        <More query={runs} label="Show older runs" />
      </div>
    </Page>
  )
}

function RunRow({ run }: { run: Run }): ReactNode {
  const reason = completion(run)
  return (
    <li className="list-row run-row">
      <Mark state={run.stale ? 'pending' : run.status} />
      <span className="row run-name">
        <Link href={`/runs/${run.id}`} className="clip">
          {run.name}
        </Link>
        {run.stale && <StaleBadge />}
        {run.status === 'waiting' && <span className="badge warning-text">needs approval</span>}
        {reason && <span className="muted small-text clip">{reason}</span>}
        <PullRequest url={run.pullRequestUrl} />
      </span>
      <span className="muted small-text wide-only">{spending([run.usage])}</span>
      <span className="muted small-text wide-only">
        {run.endedAt
          ? duration(run.endedAt - (run.startedAt ?? run.createdAt))
          : run.queuePosition
            ? `number ${run.queuePosition}`
            : run.status}
      </span>
      <span className="muted small-text">{ago(run.createdAt)}</span>
    </li>
  )
}
