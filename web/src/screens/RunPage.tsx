// One run in full: its steps on a timeline, its usage, and the transcript of every attempt.
import { useMutation, useQuery } from '@tanstack/react-query'
import { lazy, type ReactNode, Suspense } from 'react'
import { Link } from 'wouter'
import { stopRun } from '../api/actions'
import { api, byId, hasCode, must, type Run, type Schemas } from '../api/client'
import { NOTICE_MS } from '../api/queries'
import type { Attempt, RunView } from '../live/fold'
import { useRunView } from '../live/runs'
import { AttemptBody, SentImages } from '../project/AttemptBody'
import { Share } from '../team/Share'
import { Folded, Tail } from '../ui/controls'
import { duration, money, runError, spending } from '../ui/format'
import { Page } from '../ui/Frame'
import { useNow } from '../ui/hooks'
import { Badge, Failure, Mark, Pending } from '../ui/States'

const Changes = lazy(async () => ({ default: (await import('../project/Changes')).Changes }))

export function RunPage({ id }: { id: string }): ReactNode {
  const run = useQuery({
    queryKey: ['runs', id],
    queryFn: () => must(api.GET('/api/v1/runs/{id}', byId(id))),
    // No event tells of a new place in the queue.
    refetchInterval: ({ state }) => (state.data?.status === 'queued' && !state.error ? NOTICE_MS : false),
  })
  const seen = hasCode(run.error, 'not_found') ? undefined : run.data
  return <Page title={seen?.name ?? 'Run'}>{seen ? <Details run={seen} /> : <Pending query={run} />}</Page>
}

function label({ step }: Attempt): string {
  return step.attempt > 1 ? `${step.name}, attempt ${step.attempt}` : step.name
}

function Details({ run }: { run: Run }): ReactNode {
  const view = useRunView(run)
  const active = !view.ended && run.endedAt == null
  const now = useNow(active)
  const stop = useMutation({ mutationFn: () => stopRun(run.id) })
  const [start, end] = [view.startedAt ?? run.startedAt ?? run.createdAt, view.endedAt ?? run.endedAt ?? now]
  const facts = [
    active && run.queuePosition && `number ${run.queuePosition} in the queue`,
    new Date(run.createdAt).toLocaleString(),
    duration(end - start),
    run.replay ? 'a replay, with no model' : spending(view.calls),
  ]
  return (
    <div className="stack run-page">
      <div className="section-head">
        <h1>{run.name}</h1>
        {active && run.access !== 'view' && (
          <button type="button" className="button" disabled={stop.isPending} onClick={() => stop.mutate()}>
            Stop
          </button>
        )}
        <Share kind="runs" subject={run} />
        {run.projectId && (
          <Link href={`/projects/${run.projectId}`} className="button">
            Open the project
          </Link>
        )}
      </div>
      <p className="row wrap muted">
        <Badge
          state={
            active ? (view.change?.status ?? run.status) : view.ended && view.change ? view.change.status : run.status
          }
        />
        {facts.filter(Boolean).join(' · ')}
      </p>
      <Failure error={stop.error} />
      {run.error && (
        <div className="notice bad">
          <p className="plain">{runError(run.reason, run.error)}</p>
          {run.reason === 'model_key' && run.access !== 'view' && (
            <Link href="/account" className="button small">
              Your keys
            </Link>
          )}
        </div>
      )}
      <h2>Steps</h2>
      <Timeline view={view} start={start} end={end} />
      {view.calls.length > 0 && <UsageTable calls={view.calls} />}
      {view.files.size > 0 && (
        <Folded className="aside" summary="Changed files">
          <Suspense>
            <Changes runs={[run]} />
          </Suspense>
        </Folded>
      )}
      <h2>Transcript</h2>
      <div className="card stack transcript">
        <SentImages run={run.id} images={view.images} />
        <p className="bubble">{view.message ?? run.name}</p>
        <Tail
          items={view.attempts.filter((attempt) => attempt.items.length > 0 || attempt.thinking || attempt.log)}
          limit={30}
        >
          {(attempt) => (
            <section key={attempt.key} className="stack">
              <h3>
                {label(attempt)} {attempt.superseded && <span className="badge">superseded</span>}
              </h3>
              <AttemptBody attempt={attempt} />
              {attempt.log && (
                <Folded className="aside" summary="Output">
                  <pre>{attempt.log}</pre>
                </Folded>
              )}
            </section>
          )}
        </Tail>
      </div>
    </div>
  )
}

function Timeline({ view, start, end }: { view: RunView; start: number; end: number }): ReactNode {
  const share = (time: number): string => `${(100 * Math.max(0, time)) / Math.max(1, end - start)}%`
  if (view.attempts.length === 0) return <p className="muted">No step has started.</p>
  return (
    <ol className="card timeline" aria-label="Steps">
      {view.attempts.map((attempt) => {
        const length = (attempt.endedAt ?? end) - attempt.startedAt
        return (
          <li key={attempt.key}>
            <span className={attempt.step.parent ? 'row nested' : 'row'}>
              <Mark state={attempt.step.state} />
              <span className="clip">{label(attempt)}</span>
            </span>
            <span className="track">
              <span
                className={attempt.step.state}
                style={{ left: share(attempt.startedAt - start), width: share(length) }}
              />
            </span>
            <span className="muted small-text">{duration(length)}</span>
          </li>
        )
      })}
    </ol>
  )
}

function UsageTable({ calls }: { calls: Schemas['Usage'][] }): ReactNode {
  return (
    <>
      <h2>Usage</h2>
      <div className="card table" role="region" aria-label="Usage" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {['Model', 'Purpose', 'Input', 'Cache read', 'Cache write', 'Output', 'Cost'].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {calls.map((call, index) => (
              <tr key={index}>
                <td>{call.model}</td>
                <td>{call.estimated ? `${call.purpose}, estimated` : call.purpose}</td>
                {[call.input, call.cacheRead, call.cacheWrite, call.output].map((tokens, column) => (
                  <td key={column}>{tokens.toLocaleString('en')}</td>
                ))}
                <td>{call.costMicros == null ? 'no price' : money(call.costMicros)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  )
}
