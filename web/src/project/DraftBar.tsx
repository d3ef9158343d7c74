// The changes that a failed or stopped run left, and what an editor can do with them beside going on.
import { type ReactNode, use, useState } from 'react'
import { dropDraft, showDraft } from '../api/actions'
import type { Project, Run } from '../api/client'
import { Confirm } from '../ui/Confirm'
import { WorkspaceContext } from './workspace'

export function DraftBar({
  project,
  latest,
}: {
  project: Project
  latest: Run | undefined
}): ReactNode {
  const workspace = use(WorkspaceContext)
  const [asking, setAsking] = useState(false)
  const close = (): void => setAsking(false)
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
            onClick={() => workspace.begin(() => showDraft(project.id))}
          >
            Show anyway
          </button>
        )}
        <button type="button" className="link" onClick={() => setAsking(true)}>
          Drop them
        </button>
      </span>
      {asking && (
        <Confirm
          title="Drop the unfinished changes?"
          description="The project goes back to its latest version."
          action="Drop"
          refusal="Keep them"
          harmless
          act={() => dropDraft(project.id).then(close)}
          onClose={close}
        />
      )}
    </div>
  )
}
