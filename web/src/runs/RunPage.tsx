// One run in full: its steps as a graph and on a timeline, their transcripts, its log and its
// receipt.
import { useMutation, type UseMutationResult, useQuery } from '@tanstack/react-query'
import { lazy, type ReactNode, Suspense, useCallback, useMemo, useState } from 'react'
import { Link } from 'wouter'
import { POLL_INTERVAL_MS } from '../api/cache'
import { api, byId, hasErrorCode, type Run, unwrap } from '../api/client'
import { stopRun } from '../api/runs'
import { DecidedQuotes, PendingQuote } from '../billing/Quotes'
import { Receipt } from '../billing/Receipt'
import { formatDuration, formatUsage, mirrorEndReason } from '../lib/format'
import { useNow } from '../lib/hooks'
import { useRunView } from '../live/runs'
import { runTimes } from '../live/times'
import { hasContent } from '../live/transcript'
import { pendingQuote, type RunView } from '../live/view'
import { ShareButton } from '../team/ShareButton'
import { Collapsible } from '../ui/controls'
import { Page } from '../ui/Layout'
import { ErrorNotice, Loading } from '../ui/States'
import { StaleBadge, StatusBadge } from '../ui/Status'
import { Labels, PullRequestLink } from './Labels'
import { CancelMirror, CopyLiveUrl, DeleteRun } from './RunActions'
import { RunNotices } from './RunNotices'
import { defaultStep } from './steps/selection'
import { StepGraph } from './steps/StepGraph'
import { Timeline } from './steps/Timeline'
import { RunLog, StepTranscript, WholeTranscript } from './transcript/Transcripts'

const LazyChangesPanel = lazy(async () => ({
  default: (await import('../projects/code/ChangesPanel')).ChangesPanel,
}))

/** How often an active run is refetched, since the token in its live URL expires. */
const LIVE_URL_REFRESH_MS = 60_000

/** Loads a run and shows it. */
export function RunPage({ id }: { id: string }): ReactNode {
  const run = useQuery({
    queryKey: ['runs', id],
    queryFn: () => unwrap(api.GET('/api/v1/runs/{id}', byId(id))),
    refetchInterval: ({ state: { data, error } }) => {
      if (!data || data.endedAt != null) return false
      if (hasErrorCode(error, 'not_found') || hasErrorCode(error, 'unauthorized')) return false

      // No event reports a new place in the queue, or that a mirror has gone stale.
      return data.status === 'queued' || data.kind === 'mirror'
        ? POLL_INTERVAL_MS
        : LIVE_URL_REFRESH_MS
    },
  })

  const found = hasErrorCode(run.error, 'not_found') ? undefined : run.data

  return (
    <Page title={found?.name ?? 'Run'}>
      {found ? <RunDetails run={found} /> : <Loading query={run} />}
    </Page>
  )
}

function RunDetails({ run }: { run: Run }): ReactNode {
  const view = useRunView(run)
  const mirror = run.kind === 'mirror'
  const active = !view.ended && run.endedAt == null
  const { start, end } = runTimes(run, view, useNow(active))
  const stop = useMutation({ mutationFn: () => stopRun(run.id) })
  const progress = view.progress ?? run.progress
  const status = (active || view.ended ? view.statusChange?.status : undefined) ?? run.status
  const quote = pendingQuote(view)

  return (
    <div className="stack run-page">
      <RunHeading run={run} active={active} stop={stop} />
      <p className="row wrap muted">
        {active && run.stale ? <StaleBadge /> : <StatusBadge state={status} />}
        <RunFacts run={run} view={view} start={start} end={end} active={active} />
        <PullRequestLink url={run.pullRequestUrl} />
        <ResumedFrom run={run} />
      </p>
      <Labels labels={run.labels} />
      {(mirror ? progress : active && !quote) && (
        <p className={active ? 'clip run-progress' : 'clip muted'} title={progress ?? undefined}>
          {progress}
        </p>
      )}
      <ErrorNotice error={stop.error} />
      <RunNotices run={run} view={view} />
      {quote && (
        <div className="card quoted">
          <PendingQuote key={quote.id} run={run} quote={quote} />
        </div>
      )}
      <DecidedQuotes quotes={view.quotes} />
      {view.seq === 0 ? <Loading /> : <StepsAndTranscripts run={run} view={view} />}
      <Timeline view={view} start={start} end={end} />
      {view.seq > 0 && <Receipt run={run.id} view={view} />}
      {view.files.size > 0 && (
        <Collapsible className="aside" summary="Changed files">
          <Suspense>
            <LazyChangesPanel runs={[run]} />
          </Suspense>
        </Collapsible>
      )}
    </div>
  )
}

interface HeadingProps {
  run: Run
  active: boolean
  stop: UseMutationResult<Run, Error, void>
}

function RunHeading({ run, active, stop }: HeadingProps): ReactNode {
  const canStop = active && run.access !== 'view'
  return (
    <div className="section-head">
      <h1>{run.name}</h1>
      {active && run.live && <CopyLiveUrl url={run.live.url} />}
      {canStop && run.kind === 'mirror' && <CancelMirror run={run.id} />}
      {canStop && run.kind !== 'mirror' && (
        <button
          type="button"
          className="button"
          disabled={stop.isPending}
          onClick={() => stop.mutate()}
        >
          Stop
        </button>
      )}
      <ShareButton kind="runs" subject={run} />
      {!active && run.access === 'owner' && <DeleteRun run={run} />}
      {run.projectId && (
        <Link href={`/projects/${run.projectId}`} className="button">
          Open the project
        </Link>
      )}
    </div>
  )
}

interface FactsProps {
  run: Run
  view: RunView
  active: boolean
  start: number
  end: number
}

/** Shows who started a run and when, how long it took and what it cost. */
function RunFacts({ run, view, active, start, end }: FactsProps): ReactNode {
  const facts = [
    mirrorEndReason(run),
    active && run.queuePosition && `number ${run.queuePosition} in the queue`,
    run.author && `started by ${run.author}`,
    new Date(Math.min(start, run.createdAt)).toLocaleString(),
    formatDuration(end - start),
    run.replay ? 'a replay, with no model' : formatUsage(view.calls),
  ]

  return (
    <span className="facts">
      {facts.filter(Boolean).map((fact, index, all) => (
        <span key={index}>
          {fact}
          {index < all.length - 1 && ' · '}
        </span>
      ))}
    </span>
  )
}

function ResumedFrom({ run }: { run: Run }): ReactNode {
  if (!run.resumedFrom) return null

  // Sharing a run does not share the one before it.
  if (run.access !== 'owner') return <span className="small-text">Resumed from an earlier run</span>

  return (
    <Link href={`/runs/${run.resumedFrom}`} className="link small-text">
      Resumed from an earlier run
    </Link>
  )
}

function StepsAndTranscripts({ run, view }: { run: Run; view: RunView }): ReactNode {
  const [chosen, setChosen] = useState<string>()
  const showAll = useCallback(() => setChosen(undefined), [])
  const step = useMemo(
    () => chosen ?? (view.mirror ? defaultStep(view) : undefined),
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
          onShowAll={view.mirror ? undefined : showAll}
        />
      )}
      {step === undefined && !view.mirror && <WholeTranscript run={run} view={view} />}
      {(onlyLog || hasContent(view.runLog)) && <RunLog run={run} view={view} />}
    </>
  )
}
