// A project's conversation.
import { MessageSquare } from 'lucide-react'
import { Fragment, memo, type ReactNode, use } from 'react'
import type { Run } from '../../api/client'
import { useRuns } from '../../api/runs'
import { DecidedQuotes } from '../../billing/Quotes'
import { useRunView } from '../../live/runs'
import type { Attempt, RunView } from '../../live/view'
import { StepIcon } from '../../runs/steps/StepIcon'
import { AttemptBody, SentImages } from '../../runs/transcript/AttemptBody'
import { SentFiles } from '../../runs/transcript/SentFiles'
import { AccessCard } from '../../sites/WhoSeesWhat'
import { AutoScroll } from '../../ui/AutoScroll'
import { TailList } from '../../ui/controls'
import { EmptyState, Loading, LoadMore } from '../../ui/States'
import { WorkspaceContext } from '../workspace'
import { BuildProgress, isBuilderStep } from './BuildProgress'
import { RunOutcome } from './RunOutcome'

/** More of the thinking than its few lines can show on a wide screen. */
const LATEST_THINKING_CHARS = 1000

/** Lists a project's runs, oldest first: what was asked, what was done, and how it ended. */
export function Conversation({
  runs,
  history,
}: {
  runs: Run[]
  history: ReturnType<typeof useRuns>
}): ReactNode {
  const readOnly = use(WorkspaceContext)?.readOnly
  return (
    <AutoScroll label="Conversation" anchor={runs[0]?.id}>
      <LoadMore query={history} label="Show earlier messages" />
      {!history.data && <Loading query={history} />}
      {history.data && runs.length === 0 && (
        <EmptyState
          icon={<MessageSquare size={28} aria-hidden />}
          title={readOnly ? 'Nothing has been asked yet.' : 'Say what this app should do.'}
        />
      )}
      {history.data &&
        runs
          .toReversed()
          .map((run) => <RunThread key={run.id} run={run} isLatest={run === runs[0]} />)}
    </AutoScroll>
  )
}

/** Returns the attempts whose transcripts the conversation shows. */
function visibleAttempts(run: Run, view: RunView): Attempt[] {
  // Without an agent there is no text, only the problems that the checks found.
  if (run.operation !== 'message') return view.attempts.filter(({ step }) => step.id !== 'save')

  return view.attempts.filter(
    (attempt) =>
      !attempt.superseded &&
      (attempt.items.length > 0 || attempt.thinking || isBuilderStep(view, attempt)),
  )
}

/** Returns whether an attempt is under way, and has done nothing but think. */
function isThinking(view: RunView, attempt: Attempt): boolean {
  const isRunning = !view.ended && attempt.step.state === 'running'
  return isRunning && attempt.thinking !== '' && attempt.items.length === 0
}

/** Shows the last few lines of a model's thinking as they arrive. */
function LatestThinking({ text }: { text: string }): ReactNode {
  return (
    <div className="aside latest-thinking">
      <p className="plain">{text.slice(-LATEST_THINKING_CHARS).trim()}</p>
    </div>
  )
}

const RunThread = memo(function RunThread({
  run,
  isLatest,
}: {
  run: Run
  isLatest: boolean
}): ReactNode {
  const view = useRunView(run)
  return (
    <article className="thread stack">
      {view.newConversation && <p className="divider small-text muted">New conversation</p>}
      {run.author && <p className="muted small-text author">{run.author}</p>}
      <SentImages run={run.id} images={view.images} />
      <SentFiles run={run.id} files={view.attachedFiles} />
      <p className={run.operation === 'message' ? 'bubble' : 'muted small-text by-hand'}>
        {view.message ?? run.name}
      </p>
      {run.replay && <p className="badge">A replay: no model is called</p>}
      <TailList items={visibleAttempts(run, view)} limit={12}>
        {(attempt) => (
          <Fragment key={attempt.key}>
            {isBuilderStep(view, attempt) && (
              <p className="row small-text muted">
                <StepIcon attempt={attempt} /> <span className="clip">{attempt.step.name}</span>
              </p>
            )}
            <AttemptBody attempt={attempt} />
            {isThinking(view, attempt) && <LatestThinking text={attempt.thinking} />}
          </Fragment>
        )}
      </TailList>
      {view.builder && <AttemptBody attempt={view.runLog} />}
      <DecidedQuotes quotes={view.quotes} />
      {view.access && <AccessCard collections={view.access} />}
      {view.ended ? (
        <RunOutcome run={run} view={view} isLatest={isLatest} />
      ) : (
        run.endedAt == null && <BuildProgress run={run} view={view} />
      )}
    </article>
  )
})
