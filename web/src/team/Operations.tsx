// For administrators: whether the server is ready, its workers, its queue and the last day's failures.
import { useQuery } from '@tanstack/react-query'
import { Check, TriangleAlert, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, must, type Schemas } from '../api/client'
import { NOTICE_MS } from '../api/queries'
import { Figure } from '../money/Figures'
import { ago, duration, moment } from '../ui/format'
import { Page } from '../ui/Frame'
import { Badge } from '../ui/Mark'
import { Empty, Failure, Pending } from '../ui/States'
import { Table } from '../ui/Table'

type Tone = keyof typeof TONES

const TONES = {
  good: <Check size={14} className="mark succeeded" aria-hidden />,
  doubtful: <TriangleAlert size={14} className="mark waiting" aria-hidden />,
  bad: <X size={14} className="mark failed" aria-hidden />,
}
const CHECKS = new Map([
  ['database', 'Database'],
  ['storage', 'File storage'],
  ['redis', 'Redis'],
  ['disk', 'Free disk'],
  ['sandbox', 'Sandbox'],
])

export function Operations({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Operations">
      <div className="stack">
        <h1>Operations</h1>
        {admin ? (
          <Overview />
        ) : (
          <Empty title="Only an administrator can see the workers and the queue." />
        )}
      </div>
    </Page>
  )
}

function Overview(): ReactNode {
  const state = useQuery({
    queryKey: ['operations'],
    queryFn: () => must(api.GET('/api/v1/operations')),
    // With nothing to show, each new try would swap the failure for the spinner.
    refetchInterval: ({ state }) => (state.data ? NOTICE_MS : false),
  })
  if (!state.data) return <Pending query={state} />
  const { readiness, queue, workers, active, failed, failures, modelFailures } = state.data
  // Reading this renders the ages anew after every answer, even one that is the same.
  const readAt = state.dataUpdatedAt
  return (
    <>
      <Failure error={state.error} retry={() => void state.refetch()} />
      {state.error && (
        <p className="muted">What follows is as of {new Date(readAt).toLocaleTimeString()}.</p>
      )}
      <div className="figures">
        <Figure name="Queued" value={figure(queue.queued)}>
          {queue.queued > 0
            ? `The oldest for ${duration(queue.oldestMillis)}`
            : 'None waits for a worker'}
        </Figure>
        <Figure name="Running" value={figure(queue.running)} />
        <Figure name="Waiting for approval" value={figure(queue.waiting)} />
        <Figure name="Failed in the last day" value={figure(failed)} />
      </div>
      <Readiness readiness={readiness} />
      <Workers workers={workers} />
      <Active
        runs={active}
        total={queue.queued + queue.running + queue.waiting}
        workers={workers}
      />
      <ModelFailures failures={modelFailures} />
      <Failures runs={failures} total={failed} />
    </>
  )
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
          <Standing key={name} tone={ok ? 'good' : required ? 'bad' : 'doubtful'}>
            {CHECKS.get(name) ?? name} {ok ? 'passes' : 'fails'}
          </Standing>
        ))}
      </div>
    </>
  )
}

function Workers({ workers }: { workers: Schemas['WorkerState'][] }): ReactNode {
  const living = workers.filter(({ alive }) => alive)
  const fault =
    living.length === 0
      ? 'No worker is alive, so no run can start.'
      : living.every(({ diskLow }) => diskLow) &&
        'Every worker is low on disk, so new runs are refused.'
  const rows = [...living, ...workers.filter(({ alive }) => !alive)].map((worker) => [
    worker.host,
    <Standing key="state" tone={!worker.alive ? 'bad' : worker.diskLow ? 'doubtful' : 'good'}>
      {!worker.alive ? 'gone' : worker.diskLow ? 'low on disk' : 'alive'}
    </Standing>,
    `${worker.runs} of ${worker.concurrency}`,
    worker.release,
    <Age key="seen" time={worker.seenAt} />,
    <code key="id">{worker.id}</code>,
  ])
  return (
    <>
      <h2>Workers</h2>
      {fault && (
        <div className="notice warning" role="status">
          <TriangleAlert size={16} aria-hidden />
          <p>{fault}</p>
        </div>
      )}
      {rows.length > 0 && (
        <Table
          label="Workers"
          head={['Host', 'State', 'Runs', 'Release', 'Last seen', 'Id']}
          texts={6}
          rows={rows}
        />
      )}
    </>
  )
}

interface Runs {
  runs: Schemas['RunTrace'][]
  total: number
}

/** No run is a link, since being an administrator opens none. Its id finds it in the log. */
function Active({ runs, total, workers }: Runs & { workers: Schemas['WorkerState'][] }): ReactNode {
  const rows = runs.map((run) => [
    run.user,
    <Badge key="status" state={run.status} />,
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
          texts={6}
          rows={rows}
        />
      )}
      <Part runs={runs} total={total} which="oldest" />
    </>
  )
}

function Failures({ runs, total }: Runs): ReactNode {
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
          texts={5}
          rows={rows}
        />
      )}
      <Part runs={runs} total={total} which="latest" />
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

function Part({ runs, total, which }: Runs & { which: string }): ReactNode {
  if (runs.length === 0 || total <= runs.length) return null
  return (
    <p className="muted small-text">
      These are the {which} {runs.length} of {figure(total)}.
    </p>
  )
}

function Standing({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge">
      {TONES[tone]}
      {children}
    </span>
  )
}

function Age({ time }: { time: number }): ReactNode {
  return (
    <time dateTime={new Date(time).toISOString()} title={moment(time)}>
      {ago(time)}
    </time>
  )
}

function figure(number: number): string {
  return number.toLocaleString('en')
}
