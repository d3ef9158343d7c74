// The card that shows an active run in the conversation.
import type { ReactNode } from 'react'
import type { Run } from '../../api/client'
import { PendingQuote } from '../../billing/Quotes'
import { formatDuration } from '../../lib/format'
import { useNow } from '../../lib/hooks'
import { type Attempt, pendingQuote, type RunView } from '../../live/view'
import { StatusIcon } from '../../ui/Status'

/** The stages on the progress card, each with the pattern of its steps' ids. */
const STAGES = [
  ['Write', /^(choose|pages|turn|save)/],
  ['Install', /^install/],
  ['Check', /^check/],
  ['Build', /^build/],
  ['Test', /^(browser|thumbnail)/],
] as const

/** The ids of the server's own steps. A builder may add others, under any name. */
const BUILT_IN_STEP = /^(choose|pages|save|(turn|install|check|build|browser|thumbnail)-[\d.]+)$/

/** Returns whether an outside agent added this step. */
export function isBuilderStep(view: RunView, { step }: Attempt): boolean {
  return view.builder && !BUILT_IN_STEP.test(step.id)
}

/** Returns the index in STAGES of the run's latest step, or -1 before the first. */
function currentStage(view: RunView): number {
  const latest = view.attempts.findLast((attempt) => !isBuilderStep(view, attempt))
  if (!latest) return -1

  // The install that prepares a builder's sandbox comes before its work, not after.
  const isInTurn = view.attempts.some(
    ({ step }) => step.id.startsWith('turn-') && step.state === 'running',
  )
  if (view.builder && isInTurn) return 0

  return STAGES.findIndex(([, ids]) => ids.test(latest.step.id))
}

/** Shows an active run's stage, elapsed time and pending quote. */
export function BuildProgress({ run, view }: { run: Run; view: RunView }): ReactNode {
  const status = view.statusChange?.status ?? run.status
  const queued = status === 'queued'
  const waiting = status === 'waiting'
  const now = useNow(!waiting)
  const quote = pendingQuote(view)
  const stage = queued ? -1 : currentStage(view)

  function statusText(): string {
    if (queued) {
      const position = run.queuePosition ? `: number ${run.queuePosition} in the queue` : ''
      return `Waiting for a worker${position}`
    }

    if (waiting) return 'Waiting for approval'

    const isWriting = view.files.get(view.activeFile ?? '')?.state === 'writing'
    if (isWriting && stage === 0) return `Writing ${view.activeFile}`
    return view.progress ?? 'Starting'
  }

  return (
    <div
      className={quote ? 'card building quoted' : 'card building'}
      role="group"
      aria-label="Building"
    >
      <div className="row">
        <StatusIcon state={queued || waiting ? status : 'running'} />
        <span className="strong clip" role="status">
          {statusText()}
        </span>
        {!waiting && (
          <span className="muted small-text push">
            {formatDuration(now - (view.startedAt ?? run.createdAt))}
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
