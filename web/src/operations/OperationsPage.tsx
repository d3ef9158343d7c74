// The operations page.
import { useQuery } from '@tanstack/react-query'
import { Check, TriangleAlert, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { POLL_INTERVAL_MS } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { formatAgo, formatDateTime, formatDuration } from '../lib/format'
import { Figure } from '../ui/Figures'
import { Page } from '../ui/Layout'
import { EmptyState, ErrorNotice, Loading } from '../ui/States'
import { StatusBadge } from '../ui/Status'
import { Table } from '../ui/Table'

type Tone = keyof typeof TONE_ICONS

const TONE_ICONS = {
  good: <Check size={14} className="mark succeeded" aria-hidden />,
  warning: <TriangleAlert size={14} className="mark waiting" aria-hidden />,
  bad: <X size={14} className="mark failed" aria-hidden />,
}
const CHECK_LABELS = new Map([
  ['database', 'Database'],
  ['storage', 'File storage'],
  ['redis', 'Redis'],
  ['disk', 'Free disk'],
  ['sandbox', 'Sandbox'],
])

/** Shows an administrator the server's readiness, workers, queue and recent failures. */
export function OperationsPage({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Operations">
      <div className="stack">
        <h1>Operations</h1>
        {admin ? (
          <Overview />
        ) : (
          <EmptyState title="Only an administrator can see the workers and the queue." />
        )}
      </div>
    </Page>
  )
}

function Overview(): ReactNode {
  const state = useQuery({
    queryKey: ['operations'],
    queryFn: () => unwrap(api.GET('/api/v1/operations')),
    // With nothing to show, each new try would swap the failure for the spinner.
    refetchInterval: ({ state }) => (state.data ? POLL_INTERVAL_MS : false),
  })

  if (!state.data) return <Loading query={state} />

  const { readiness, queue, workers, active, failed, failures, modelFailures } = state.data

  // Reading this renders the ages again after every response, even an unchanged one.
  const readAt = state.dataUpdatedAt

  return (
    <>
      <ErrorNotice error={state.error} retry={() => void state.refetch()} />
      {state.error && (
        <p className="muted">What follows is as of {new Date(readAt).toLocaleTimeString()}.</p>
      )}
      <div className="figures">
        <Figure name="Queued" value={formatNumber(queue.queued)}>
          {queue.queued > 0
            ? `The oldest for ${formatDuration(queue.oldestMillis)}`
            : 'None waits for a worker'}
        </Figure>
        <Figure name="Running" value={formatNumber(queue.running)} />
        <Figure name="Waiting for approval" value={formatNumber(queue.waiting)} />
        <Figure name="Failed in the last day" value={formatNumber(failed)} />
      </div>
      <Readiness readiness={readiness} />
      <Workers workers={workers} />
      <ActiveRuns
        runs={active}
        total={queue.queued + queue.running + queue.waiting}
        workers={workers}
      />
      <ModelFailures failures={modelFailures} />
      <FailedRuns runs={failures} total={failed} />
    </>
  )
}

function checkTone(ok: boolean, required: boolean): Tone {
  if (ok) return 'good'
  return required ? 'bad' : 'warning'
}

function Readiness({ readiness: { ok, checks } }: { readiness: Schemas['Readiness'] }): ReactNode {
  return (
    <>
      <h2>Readiness</h2>
      <p className="muted" role="status">
        The node that answered is {ok ? 'ready' : 'not ready'}.
        {checks.some((check) => !check.ok) && ' Its log has the cause of what fails.'}
      </p>
      <div className="row wrap" role="group" aria-label="Checks">
        {checks.map(({ name, ok, required }) => (
          <ToneBadge key={name} tone={checkTone(ok, required)}>
            {CHECK_LABELS.get(name) ?? name} {ok ? 'passes' : 'fails'}
          </ToneBadge>
        ))}
      </div>
    </>
  )
}

function WorkerBadge({ worker }: { worker: Schemas['WorkerState'] }): ReactNode {
  if (!worker.alive) return <ToneBadge tone="bad">gone</ToneBadge>
  if (worker.diskLow) return <ToneBadge tone="warning">low on disk</ToneBadge>
  return <ToneBadge tone="good">alive</ToneBadge>
}

function Workers({ workers }: { workers: Schemas['WorkerState'][] }): ReactNode {
  const aliveWorkers = workers.filter(({ alive }) => alive)
  const warning =
    aliveWorkers.length === 0
      ? 'No worker is alive, so no run can start.'
      : aliveWorkers.every(({ diskLow }) => diskLow) &&
        'Every worker is low on disk, so new runs are refused.'

  const rows = [...aliveWorkers, ...workers.filter(({ alive }) => !alive)].map((worker) => [
    worker.host,
    <WorkerBadge key="state" worker={worker} />,
    `${worker.runs} of ${worker.concurrency}`,
    worker.release,
    <Age key="seen" time={worker.seenAt} />,
    <code key="id">{worker.id}</code>,
  ])

  return (
    <>
      <h2>Workers</h2>
      {warning && (
        <div className="notice warning" role="status">
          <TriangleAlert size={16} aria-hidden />
          <p>{warning}</p>
        </div>
      )}
      {rows.length > 0 && (
        <Table
          label="Workers"
          head={['Host', 'State', 'Runs', 'Release', 'Last seen', 'Id']}
          textColumns={6}
          rows={rows}
        />
      )}
    </>
  )
}

interface RunTableProps {
  runs: Schemas['RunTrace'][]
  total: number
}

/**
 * Lists the active runs. None is a link, since an administrator has no access to them. A run's id
 * finds it in the log.
 */
function ActiveRuns({
  runs,
  total,
  workers,
}: RunTableProps & { workers: Schemas['WorkerState'][] }): ReactNode {
  const rows = runs.map((run) => [
    run.user,
    <StatusBadge key="status" state={run.status} />,
    run.kind,
    <Age key="sent" time={run.createdAt} />,
    workers.find(({ id }) => id === run.workerId)?.host ?? run.workerId,
    <code key="id">{run.id}</code>,
  ])
  return (
    <>
      <h2>Active runs</h2>
      {rows.length === 0 ? (
        <p className="muted">No run is active.</p>
      ) : (
        <Table
          label="Active runs"
          head={['User', 'Status', 'Kind', 'Sent', 'Worker', 'Id']}
          textColumns={6}
          rows={rows}
        />
      )}
      <TruncationNote runs={runs} total={total} which="oldest" />
    </>
  )
}

function FailedRuns({ runs, total }: RunTableProps): ReactNode {
  const rows = runs.map((run) => [
    run.user,
    <code key="reason">{run.reason}</code>,
    run.kind,
    <Age key="ended" time={run.endedAt ?? run.createdAt} />,
    <code key="id">{run.id}</code>,
  ])
  return (
    <>
      <h2>Failures</h2>
      {rows.length === 0 ? (
        <p className="muted">No run has failed in the last day.</p>
      ) : (
        <Table
          label="Failures"
          head={['User', 'Reason', 'Kind', 'Ended', 'Id']}
          textColumns={5}
          rows={rows}
        />
      )}
      <TruncationNote runs={runs} total={total} which="latest" />
    </>
  )
}

function ModelFailures({ failures }: { failures: Schemas['ModelFailure'][] }): ReactNode {
  if (failures.length === 0) return null
  return (
    <>
      <h2>Model errors</h2>
      <ul className="list" aria-label="Model errors">
        {failures.map(({ model, keyOwner, reason, message, failedAt }) => (
          <li key={`${model} ${keyOwner} ${reason}`} className="list-row">
            <div>
              <p className="strong">
                {model}, with {keyOwner ? `the own key of ${keyOwner}` : 'the server’s key'}
              </p>
              <p>{message}</p>
              <p className="muted small-text">
                <code>{reason}</code> · last seen <Age time={failedAt} />
              </p>
            </div>
          </li>
        ))}
      </ul>
    </>
  )
}

function TruncationNote({ runs, total, which }: RunTableProps & { which: string }): ReactNode {
  if (runs.length === 0 || total <= runs.length) return null
  return (
    <p className="muted small-text">
      These are the {which} {runs.length} of {formatNumber(total)}.
    </p>
  )
}

function ToneBadge({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge">
      {TONE_ICONS[tone]}
      {children}
    </span>
  )
}

function Age({ time }: { time: number }): ReactNode {
  return (
    <time dateTime={new Date(time).toISOString()} title={formatDateTime(time)}>
      {formatAgo(time)}
    </time>
  )
}

function formatNumber(number: number): string {
  return number.toLocaleString('en')
}
