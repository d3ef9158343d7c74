// The list of runs.
import { type ReactNode, useState } from 'react'
import { Link } from 'wouter'
import { POLL_INTERVAL_MS } from '../api/cache'
import type { Run, Schemas } from '../api/client'
import { useRuns } from '../api/runs'
import { formatAgo, formatDuration, formatUsage, mirrorEndReason } from '../lib/format'
import { useDebounced } from '../lib/hooks'
import { SearchBox } from '../ui/controls'
import { Page } from '../ui/Layout'
import { EmptyState, Loading, LoadMore } from '../ui/States'
import { StaleBadge, StatusIcon } from '../ui/Status'
import { PullRequestLink } from './Labels'

const STATUS_LABELS = {
  queued: 'Queued',
  running: 'Running',
  waiting: 'Waiting for approval',
  succeeded: 'Succeeded',
  failed: 'Failed',
  cancelled: 'Cancelled',
}
const KIND_LABELS: Record<Run['kind'], string> = {
  agent: 'By the agent',
  builder: 'By an outside agent',
  edit: 'Manual',
  mirror: 'Mirrored',
}

/** Lists the user's runs, or those that others have shared, with filters. */
export function RunsPage(): ReactNode {
  const [search, setSearch] = useState('')
  const [status, setStatus] = useState<Schemas['Status']>()
  const [kind, setKind] = useState<Run['kind']>()
  const [shared, setShared] = useState(false)
  const q = useDebounced(search.trim())
  const runs = useRuns({ q, status, kind, shared, limit: 30 }, 2 * POLL_INTERVAL_MS)

  function emptyTitle(): string {
    if (q || status || kind) return 'No run matches these filters.'
    return shared ? 'No run is shared with you.' : 'Each message that you send becomes a run.'
  }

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
            {Object.entries(STATUS_LABELS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
          <select
            aria-label="Kind"
            value={kind ?? ''}
            onChange={(event) => setKind((event.target.value as Run['kind']) || undefined)}
          >
            <option value="">Any kind</option>
            {Object.entries(KIND_LABELS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </div>
        {!runs.data && <Loading query={runs} />}
        {runs.data?.length === 0 && (
          <EmptyState title={emptyTitle()}>
            {!q && !status && !shared && (!kind || kind === 'mirror') && (
              <p>
                To watch an agent or a script that runs elsewhere, start it with{' '}
                <code className="command">appkiln mirror -- COMMAND</code>
              </p>
            )}
          </EmptyState>
        )}
        <ul className="list" aria-label="Runs">
          {runs.data?.map((run) => (
            <RunRow key={run.id} run={run} />
          ))}
        </ul>
        <LoadMore query={runs} label="Show older runs" />
      </div>
    </Page>
  )
}

function RunRow({ run }: { run: Run }): ReactNode {
  const reason = mirrorEndReason(run)
  return (
    <li className="list-row run-row">
      <StatusIcon state={run.stale ? 'pending' : run.status} />
      <span className="row run-name">
        <Link href={`/runs/${run.id}`} className="clip">
          {run.name}
        </Link>
        {run.stale && <StaleBadge />}
        {run.status === 'waiting' && <span className="badge warning-text">needs approval</span>}
        {reason && <span className="muted small-text clip">{reason}</span>}
        <PullRequestLink url={run.pullRequestUrl} />
      </span>
      <span className="muted small-text wide-only">{formatUsage([run.usage])}</span>
      <span className="muted small-text wide-only">{describeProgress(run)}</span>
      <span className="muted small-text">{formatAgo(run.createdAt)}</span>
    </li>
  )
}

/** Returns how long an ended run took, or else its place in the queue or its status. */
function describeProgress(run: Run): string {
  if (run.endedAt) return formatDuration(run.endedAt - (run.startedAt ?? run.createdAt))
  return run.queuePosition ? `number ${run.queuePosition}` : run.status
}
