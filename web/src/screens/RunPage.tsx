// One run in full: its steps as a graph and on a timeline, their transcripts, its log and its receipt.
import { useMutation, useQuery } from '@tanstack/react-query'
import { lazy, type ReactNode, Suspense, useCallback, useMemo, useState } from 'react'
import { Link } from 'wouter'
import { stopRun } from '../api/actions'
import { api, byId, hasCode, must, type Run } from '../api/client'
import { NOTICE_MS } from '../api/queries'
import { pendingQuote, type RunView } from '../live/fold'
import { useRunView } from '../live/runs'
import { hasContent } from '../live/transcript'
import { DecidedQuotes, PendingQuote } from '../money/Quote'
import { Receipt } from '../money/Receipt'
import { CancelMirror, CopyLiveUrl } from '../run/Actions'
import { leadingStep } from '../run/choice'
import { DeleteRun } from '../run/DeleteRun'
import { Labels, PullRequest } from '../run/Labels'
import { Notices } from '../run/Notices'
import { StepGraph } from '../run/StepGraph'
import { Timeline } from '../run/Timeline'
import { RunLog, StepTranscript, WholeTranscript } from '../run/Transcripts'
import { Share } from '../team/Share'
import { Folded } from '../ui/controls'
import { completion, duration, spending } from '../ui/format'
import { Page } from '../ui/Frame'
import { useNow } from '../ui/hooks'
import { Badge, StaleBadge } from '../ui/Mark'
import { Failure, Pending } from '../ui/States'

const Changes = lazy(async () => ({ default: (await import('../project/Changes')).Changes }))

/** The token in a live URL runs out, so the one to be copied is kept young. */
const RENEW_MS = 60_000
/** More than two clocks are likely to differ by. */
const HISTORY_MS = 60_000

export function RunPage({ id }: { id: string }): ReactNode {
  const run = useQuery({
    queryKey: ['runs', id],
    queryFn: () => must(api.GET('/api/v1/runs/{id}', byId(id))),
    refetchInterval: ({ state: { data, error } }) => {
      if (
        !data ||
        data.endedAt != null ||
        hasCode(error, 'not_found') ||
        hasCode(error, 'unauthorized')
      )
        return false
      // No event tells of a new place in the queue, or of a mirror's silence.
      return data.status === 'queued' || data.kind === 'mirror' ? NOTICE_MS : RENEW_MS
    },
  })
  const seen = hasCode(run.error, 'not_found') ? undefined : run.data
  return (
    <Page title={seen?.name ?? 'Run'}>
      {seen ? <Details run={seen} /> : <Pending query={run} />}
    </Page>
  )
}

/** A mirror may tell of work that began, or was even over, before the run was made. */
function times(run: Run, view: RunView, now: number): [start: number, end: number] {
  const [start, end] = [
    view.startedAt ?? run.startedAt ?? run.createdAt,
    view.endedAt ?? run.endedAt,
  ]
  if (!view.mirror || !view.span) return [start, end ?? now]
  const [first, last] = view.span
  return [
    Math.min(start, first),
    end != null && last < start - HISTORY_MS ? last : Math.max(end ?? now, last),
  ]
}

function Details({ run }: { run: Run }): ReactNode {
  const view = useRunView(run)
  const mirror = run.kind === 'mirror'
  const active = !view.ended && run.endedAt == null
  const [start, end] = times(run, view, useNow(active))
  const stop = useMutation({ mutationFn: () => stopRun(run.id) })
  const facts = [
    completion(run),
    active && run.queuePosition && `number ${run.queuePosition} in the queue`,
    new Date(Math.min(start, run.createdAt)).toLocaleString(),
    duration(end - start),
    run.replay ? 'a replay, with no model' : spending(view.calls),
  ]
  const progress = view.progress ?? run.progress
  const status = (active || view.ended ? view.change?.status : undefined) ?? run.status
  const quote = pendingQuote(view)
  return (
    <div className="stack run-page">
      <div className="section-head">
        <h1>{run.name}</h1>
        {active && run.live && <CopyLiveUrl url={run.live.url} />}
        {active &&
          run.access !== 'view' &&
          (mirror ? (
            <CancelMirror run={run.id} />
          ) : (
            <button
              type="button"
              className="button"
              disabled={stop.isPending}
              onClick={() => stop.mutate()}
            >
              Stop
            </button>
          ))}
        <Share kind="runs" subject={run} />
        {!active && run.access === 'owner' && <DeleteRun run={run} />}
        {run.projectId && (
          <Link href={`/projects/${run.projectId}`} className="button">
            Open the project
          </Link>
        )}
      </div>
      <p className="row wrap muted">
        {active && run.stale ? <StaleBadge /> : <Badge state={status} />}
        <span className="facts">
          {facts.filter(Boolean).map((fact, index, all) => (
            <span key={index}>
              {fact}
              {index < all.length - 1 && ' · '}
            </span>
          ))}
        </span>
        <PullRequest url={run.pullRequestUrl} />
        {/* Sharing a run does not share the one before it. */}
        {run.resumedFrom &&
          (run.access === 'owner' ? (
            <Link href={`/runs/${run.resumedFrom}`} className="link small-text">
              Resumed from an earlier run
            </Link>
          ) : (
            <span className="small-text">Resumed from an earlier run</span>
          ))}
      </p>
      <Labels labels={run.labels} />
      {(mirror ? progress : active && !quote) && (
        <p className={active ? 'clip run-progress' : 'clip muted'} title={progress ?? undefined}>
          {progress}
        </p>
      )}
      <Failure error={stop.error} />
      <Notices run={run} view={view} />
      {quote && (
        <div className="card quoted">
          <PendingQuote key={quote.id} run={run} quote={quote} />
        </div>
      )}
      <DecidedQuotes quotes={view.quotes} />
      {view.seq === 0 ? <Pending /> : <Work run={run} view={view} />}
      <Timeline view={view} start={start} end={end} />
      {view.seq > 0 && <Receipt run={run.id} view={view} />}
      {view.files.size > 0 && (
        <Folded className="aside" summary="Changed files">
          <Suspense>
            <Changes runs={[run]} />
          </Suspense>
        </Folded>
      )}
    </div>
  )
}

function Work({ run, view }: { run: Run; view: RunView }): ReactNode {
  const [chosen, setChosen] = useState<string>()
  const showAll = useCallback(() => setChosen(undefined), [])
  const step = useMemo(
    () => chosen ?? (view.mirror ? leadingStep(view) : undefined),
    [chosen, view],
  )
  const onlyLog = view.mirror && view.steps.size === 0
  return (
    <>
      {!onlyLog && <StepGraph view={view} chosen={step} onChoose={setChosen} />}
      {step !== undefined && (
        <StepTranscript
          run={run}
          view={view}
          step={step}
          onAll={view.mirror ? undefined : showAll}
        />
      )}
      {step === undefined && !view.mirror && <WholeTranscript run={run} view={view} />}
      {(onlyLog || hasContent(view.own)) && <RunLog run={run} view={view} />}
    </>
  )
}
