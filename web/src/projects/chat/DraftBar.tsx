// The bar for the unfinished changes that a failed or stopped run left.
import { type ReactNode, use, useState } from 'react'
import type { Project, Run } from '../../api/client'
import { dropDraft } from '../../api/projects'
import { showDraft } from '../../api/runs'
import { Confirm } from '../../ui/Confirm'
import { WorkspaceContext } from '../workspace'

/** Offers to show or discard the project's draft, while no run is active. */
export function DraftBar({
  project,
  latest,
}: {
  project: Project
  latest: Run | undefined
}): ReactNode {
  const workspace = use(WorkspaceContext)
  const [confirming, setConfirming] = useState(false)
  const close = (): void => setConfirming(false)
  if (!project.hasDraft || !workspace || workspace.busy || latest?.endedAt == null) return null

  const unbuildable = latest.report?.problems.some(
    ({ severity, code, stage }) =>
      severity === 'error' &&
      (stage === 'build' || (code === 'syntax_error' && project.template !== 'vanilla')),
  )

  return (
    <div className="draft-bar row wrap small-text" role="group" aria-label="Kept draft">
      <span className="muted">Unfinished changes are kept.</span>
      <span className="row push">
        {!unbuildable && (
          <button
            type="button"
            className="link"
            onClick={() => workspace.startRun(() => showDraft(project.id))}
          >
            Show anyway
          </button>
        )}
        <button type="button" className="link" onClick={() => setConfirming(true)}>
          Drop them
        </button>
      </span>
      {confirming && (
        <Confirm
          title="Drop the unfinished changes?"
          description="The project goes back to its latest version."
          confirmLabel="Drop"
          cancelLabel="Keep them"
          nonDestructive
          onConfirm={() => dropDraft(project.id).then(close)}
          onClose={close}
        />
      )}
    </div>
  )
}
