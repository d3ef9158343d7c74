// Chooses what to offer after a run has failed or was stopped.
import type { Project, Run } from '../../api/client'
import { rebuild, replayAgain } from '../../api/runs'
import { asksForData, fetchPublishPlan, retryPublish } from '../../api/sites'
import { buildForExport } from '../../api/transfers'
import type { RunView } from '../../live/view'
import type { Workspace } from '../workspace'

/** Failure reasons that leave an app which the agent can fix. */
const CHECK_FAILURES = ['checks_failed', 'no_progress']

/** Failure reasons that leave work which the agent can continue. */
const LIMIT_FAILURES = [
  'turn_limit',
  'tool_limit',
  'time_limit',
  'output_limit',
  'token_limit',
  'budget_spent',
  'out_of_credit',
  'monthly_budget',
]

/** Failure reasons of a publish that needs the owner's confirmation. */
const UNCONFIRMED_FAILURES = ['opens_data', 'data_misfit']

/** The operations that build the latest version for the preview, with no agent. */
const PREVIEW_OPERATIONS: Run['operation'][] = ['save', 'restore', 'import', 'rebuild', 'showDraft']

/** A button that goes on from a failed or stopped run. */
export interface Recovery {
  label: string
  onClick: () => void
}

/** Returns the action that goes on from a failed or stopped run, if there is one. */
export function chooseRecovery(
  run: Run,
  view: RunView,
  workspace: Workspace,
): Recovery | undefined {
  const { project, ask, startRun } = workspace
  const reason = view.statusChange?.reason ?? ''

  if (run.operation === 'publish' || run.operation === 'export') {
    return retryProductionBuild(run, view, workspace)
  }

  if (run.replay) {
    return { label: 'Try again', onClick: () => startRun(() => replayAgain(project.id, run.id)) }
  }

  // The agent's unfinished work is kept as a draft. Any other run's is already a version.
  const hasWork = run.operation !== 'message' || project.hasDraft
  if (hasWork && CHECK_FAILURES.includes(reason)) {
    const request = 'The app fails its checks. Find the cause and fix it.'
    return { label: 'Fix it', onClick: () => ask(request) }
  }

  if (hasWork && LIMIT_FAILURES.includes(reason)) {
    const request = 'Go on from where you stopped, and finish the work.'
    return { label: 'Continue', onClick: () => ask(request) }
  }

  if (run.operation === 'message') {
    return { label: 'Try again', onClick: () => workspace.resend(run, view) }
  }

  if (leftPreviewBehind(run, view, project)) {
    return { label: 'Build again', onClick: () => startRun(() => rebuild(project.id, false)) }
  }

  return undefined
}

function retryProductionBuild(
  { operation, sourceVersion: version }: Run,
  { statusChange }: RunView,
  workspace: Workspace,
): Recovery | undefined {
  const { project, ask, startRun } = workspace
  if (version == null) return undefined

  if (statusChange?.reason === 'checks_failed') {
    // The agent works on the latest version, so it cannot fix an earlier one.
    if (version !== project.version) return undefined

    const report = statusChange.error?.split('\n').slice(1).join('\n').slice(0, 4000) ?? ''
    const request = 'The app’s production build fails its checks. Find the cause and fix it.'
    return { label: 'Fix it', onClick: () => ask(`${request}\n\n${report}`.trim()) }
  }

  if (operation === 'export') {
    return {
      label: 'Try again',
      onClick: () => startRun(() => buildForExport(project.id, version)),
    }
  }

  if (project.access !== 'owner') return undefined
  if (UNCONFIRMED_FAILURES.includes(statusChange?.reason ?? '')) {
    return { label: 'Open Publish', onClick: () => workspace.showPublish(version) }
  }

  return { label: 'Try again', onClick: () => void publishAgain(workspace, version) }
}

/** Retries a publish. A first one goes by the dialog, since its choice of data cannot be redone. */
async function publishAgain(workspace: Workspace, version: number): Promise<void> {
  const { project, showPublish, startRun } = workspace

  // The dialog also shows why the plan cannot be fetched.
  const needsDialog = await fetchPublishPlan(project.id, { version }).then(asksForData, () => true)
  if (needsDialog) showPublish(version)
  else startRun(() => retryPublish(project.id, version))
}

/** Returns whether a run was building the latest version, which the preview still does not show. */
export function leftPreviewBehind(run: Run, view: RunView, project: Project): boolean {
  return (
    PREVIEW_OPERATIONS.includes(run.operation) &&
    view.statusChange?.reason !== 'edit_refused' &&
    project.version !== project.previewVersion
  )
}
