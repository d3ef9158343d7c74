// How a run ended in the conversation, and what it cost.
import { type ReactNode, use } from 'react'
import { Link } from 'wouter'
import type { Run } from '../../api/client'
import { rebuild } from '../../api/runs'
import { exportUrl } from '../../api/transfers'
import { BillingLink } from '../../billing/BillingLink'
import { failureAdvice, runErrorMessage } from '../../lib/advice'
import { displayUrl, formatDuration, formatUsage } from '../../lib/format'
import { stripTerminalCodes } from '../../lib/terminal'
import type { RunView } from '../../live/view'
import { Collapsible } from '../../ui/controls'
import { AppLink } from '../../ui/links'
import { StatusIcon } from '../../ui/Status'
import { type Workspace, WorkspaceContext } from '../workspace'
import { chooseRecovery, leftPreviewBehind, type Recovery } from './recovery'

/** Failure reasons that a model's settings may cause. */
const MODEL_FAILURES = [
  'model_key',
  'model_error',
  'model_credit',
  'model_context',
  'model_unreachable',
]

interface Props {
  run: Run
  view: RunView
}

/** Shows an ended run's result and cost. The latest run also offers a way on from a failure. */
export function RunOutcome({ run, view, isLatest }: Props & { isLatest: boolean }): ReactNode {
  const workspace = use(WorkspaceContext)
  const { status = 'failed', reason, error } = view.statusChange ?? {}

  const canRecover = workspace && !workspace.readOnly && isLatest && status !== 'succeeded'
  const recovery = canRecover ? chooseRecovery(run, view, workspace) : undefined
  const buttons = workspace && recovery && (
    <RecoveryButtons run={run} view={view} workspace={workspace} recovery={recovery} />
  )

  // The lines after the first repeat the problems that are shown above.
  const isOwnEditRefused = run.operation !== 'message' && reason === 'edit_refused'
  const message = isOwnEditRefused ? error : runErrorMessage(reason, error).split('\n')[0]
  const builderOutput = reason === 'builder_failed' && error?.split('\n').slice(1).join('\n')

  return (
    <>
      {status === 'failed' ? (
        <div className="notice bad stack" role={isLatest ? 'alert' : undefined}>
          <p className="plain">{message}</p>
          {builderOutput && (
            <Collapsible className="aside" summary="Last output">
              <pre>{stripTerminalCodes(builderOutput)}</pre>
            </Collapsible>
          )}
          {recovery && failureAdvice(reason) && (
            <p className="small-text">{failureAdvice(reason)}</p>
          )}
          {buttons}
        </div>
      ) : (
        buttons
      )}
      <ResultLinks run={run} view={view} />
      <SummaryLine run={run} view={view} />
    </>
  )
}

function RecoveryButtons({
  run,
  view,
  workspace,
  recovery,
}: Props & { workspace: Workspace; recovery: Recovery }): ReactNode {
  const { project, busy, startRun } = workspace
  const reason = view.statusChange?.reason
  const isBuildable = view.report?.built || view.report?.problems[0]?.stage === 'static'
  const canShowAnyway =
    reason === 'checks_failed' && isBuildable && leftPreviewBehind(run, view, project)

  return (
    <div className="row wrap">
      {reason === 'model_key' && (
        <Link href="/account" className="button small">
          Your keys
        </Link>
      )}
      <BillingLink reason={reason} />
      {MODEL_FAILURES.includes(reason ?? '') && (
        <Link href="/models" className="button small">
          Check the model
        </Link>
      )}
      <button type="button" className="button small" disabled={busy} onClick={recovery.onClick}>
        {recovery.label}
      </button>
      {canShowAnyway && (
        <button
          type="button"
          className="button small"
          disabled={busy}
          onClick={() => startRun(() => rebuild(project.id, true))}
        >
          Show anyway
        </button>
      )}
    </div>
  )
}

/** Links to the site that a run published, or to the build that it exported. */
function ResultLinks({ run, view }: Props): ReactNode {
  const workspace = use(WorkspaceContext)

  const siteUrl = view.site?.siteUrl
  if (siteUrl) {
    // Since then the site may have been renamed or taken down.
    const isCurrent = siteUrl === workspace?.project.siteUrl
    return <p>Published at {isCurrent ? <AppLink url={siteUrl} /> : displayUrl(siteUrl)}</p>
  }

  const isExported = run.operation === 'export' && view.statusChange?.status === 'succeeded'
  if (!isExported || !run.projectId || run.sourceVersion == null) return null

  return (
    <p>
      <a href={exportUrl(run.projectId, run.sourceVersion, 'site')} download className="link">
        Download the built site
      </a>
    </p>
  )
}

function SummaryLine({ run, view }: Props): ReactNode {
  const workspace = use(WorkspaceContext)
  const time = formatDuration((view.endedAt ?? 0) - (view.startedAt ?? run.createdAt))
  const repairs = formatUsage(view.calls.filter(({ purpose }) => purpose === 'repair'))
  const hasChanges = [...view.files.values()].some(({ state }) => state !== 'writing')

  return (
    <p className="row wrap small-text muted ending">
      <span className="row">
        <StatusIcon state={view.statusChange?.status ?? 'failed'} />
        {[describeOutcome(run, view), time, formatUsage(view.calls)].filter(Boolean).join(' · ')}
      </span>
      {repairs && <span>Of that, repairs: {repairs}</span>}
      <span className="row push">
        {hasChanges && (
          <button type="button" className="link" onClick={() => workspace?.showChanges(run.id)}>
            Changes
          </button>
        )}
        <Link href={`/runs/${run.id}`} className="link">
          Details
        </Link>
      </span>
    </p>
  )
}

function describeOutcome(run: Run, { statusChange, site, version }: RunView): string {
  if (statusChange?.status === 'cancelled') {
    return statusChange.reason === 'access_revoked'
      ? 'Stopped, since whoever started it lost their access'
      : 'Stopped'
  }

  if (statusChange?.status !== 'succeeded') return 'Failed'

  if (site) return `Published version ${site.version}`
  if (run.operation === 'export') return 'Built for download'
  return version ? `Version ${version}` : 'No changes'
}
