// A project's runs, oldest first: what was asked, what the agent did, and how it ended.
import { MessageSquare } from 'lucide-react'
import { Fragment, memo, type ReactNode, use } from 'react'
import type { Run } from '../api/client'
import type { useRuns } from '../api/queries'
import { type Attempt, pendingQuote, type RunView } from '../live/fold'
import { useRunView } from '../live/runs'
import { DecidedQuotes, PendingQuote } from '../money/Quote'
import { StepMark } from '../run/StepMark'
import { Tail } from '../ui/controls'
import { Following } from '../ui/Following'
import { duration } from '../ui/format'
import { useNow } from '../ui/hooks'
import { Mark } from '../ui/Mark'
import { Empty, More, Pending } from '../ui/States'
import { AttemptBody, SentImages } from './AttemptBody'
import { Ending } from './Ending'
import { WorkspaceContext } from './workspace'

/** Each with the start of its steps' ids. */
const STAGES = [
  ['Write', /^(choose|pages|turn|save)/],
  ['Install', /^install/],
  ['Check', /^check/],
  ['Build', /^build/],
  ['Try', /^(browser|thumbnail)/],
] as const

/** The steps that we make. A builder may add others, under any name. */
const OURS = /^(choose|pages|save|(turn|install|check|build|browser|thumbnail)-[\d.]+)$/

function isBuildersOwn(view: RunView, { step }: Attempt): boolean {
  return view.builder && !OURS.test(step.id)
}

export function Conversation({
  runs,
  history,
}: {
  runs: Run[]
  history: ReturnType<typeof useRuns>
}): ReactNode {
  const readOnly = use(WorkspaceContext)?.readOnly
  return (
    <Following label="Conversation" anchor={runs[0]?.id}>
      <More query={history} label="Show earlier messages" />
      {!history.data && <Pending query={history} />}
      {history.data && runs.length === 0 && (
        <Empty
          icon={<MessageSquare size={28} aria-hidden />}
          title={readOnly ? 'Nothing has been asked yet.' : 'Say what this app should do.'}
        />
      )}
      {history.data &&
        runs
          .toReversed()
          .map((run) => <Thread key={run.id} run={run} isLatest={run === runs[0]} />)}
    </Following>
  )
}

const Thread = memo(function Thread({ run, isLatest }: { run: Run; isLatest: boolean }): ReactNode {
  const view = useRunView(run)
  const shown =
    run.kind === 'edit'
      ? []
      : view.attempts.filter(
          (attempt) =>
            !attempt.superseded &&
            (attempt.items.length > 0 || attempt.thinking || isBuildersOwn(view, attempt)),
        )
  const warnings = run.kind === 'edit' ? view.attempts.filter(({ step }) => step.id !== 'save') : []
  return (
    <article className="thread stack">
      {view.newConversation && <p className="divider small-text muted">New conversation</p>}
      <SentImages run={run.id} images={view.images} />
      <p className={run.kind === 'edit' ? 'muted small-text by-hand' : 'bubble'}>
        {view.message ?? run.name}
      </p>
      {run.replay && <p className="badge">A replay: no model is called</p>}
      <Tail items={[...shown, ...warnings]} limit={12}>
        {(attempt) => (
          <Fragment key={attempt.key}>
            {isBuildersOwn(view, attempt) && (
              <p className="row small-text muted">
                <StepMark attempt={attempt} /> <span className="clip">{attempt.step.name}</span>
              </p>
            )}
            <AttemptBody attempt={attempt} />
          </Fragment>
        )}
      </Tail>
      {view.builder && <AttemptBody attempt={view.own} />}
      <DecidedQuotes quotes={view.quotes} />
      {view.ended ? (
        <Ending run={run} view={view} isLatest={isLatest} />
      ) : (
        run.endedAt == null && <Building run={run} view={view} />
      )}
    </article>
  )
})

function Building({ run, view }: { run: Run; view: RunView }): ReactNode {
  const status = view.change?.status ?? run.status
  const [queued, waiting] = [status === 'queued', status === 'waiting']
  const now = useNow(!waiting)
  const quote = pendingQuote(view)
  const step = view.attempts.findLast((attempt) => !isBuildersOwn(view, attempt))?.step
  // The install that readies a builder's sandbox comes before its work, not after.
  const atWork =
    view.builder &&
    view.attempts.some(({ step }) => step.id.startsWith('turn-') && step.state === 'running')
  const stage = queued || !step ? -1 : atWork ? 0 : STAGES.findIndex(([, ids]) => ids.test(step.id))
  const writing =
    view.activeFile !== undefined &&
    view.files.get(view.activeFile)?.state === 'writing' &&
    stage === 0
  const place = run.queuePosition ? `: number ${run.queuePosition} in the queue` : ''
  return (
    <div
      className={quote ? 'card building quoted' : 'card building'}
      role="group"
      aria-label="Building"
    >
      <div className="row">
        <Mark state={queued || waiting ? status : 'running'} />
        <span className="strong clip" role="status">
          {queued
            ? `Waiting for a worker${place}`
            : waiting
              ? 'Waiting for approval'
              : writing
                ? `Writing ${view.activeFile}`
                : (view.progress ?? 'Starting')}
        </span>
        {!waiting && (
          <span className="muted small-text push">
            {duration(now - (view.startedAt ?? run.createdAt))}
          </span>
        )}
      </div>
      <ol className="stages">
        {STAGES.map(([name], index) => (
          <li
            key={name}
            className={index < stage ? 'done' : undefined}
            aria-current={index === stage ? 'step' : undefined}
          >
            {name}
          </li>
        ))}
      </ol>
      {quote && <PendingQuote key={quote.id} run={run} quote={quote} />}
    </div>
  )
}
