// What can be done with a version: open it, download it, fork it, restore it.
import { Download, ExternalLink, GitFork, RotateCcw } from 'lucide-react'
import { type ReactNode, use, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import { forkVersion, restoreVersion } from '../api/actions'
import type { Project } from '../api/client'
import { IS_GUEST, withShare } from '../api/guest'
import type { Version } from '../api/queries'
import { WorkspaceContext } from '../project/workspace'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'

export function VersionActions({
  project,
  version: { number, previewUrl },
  onRestored,
}: {
  project: Project
  version: Version
  onRestored: () => void
}): ReactNode {
  const workspace = use(WorkspaceContext)
  const [, navigate] = useLocation()
  const [asking, setAsking] = useState<'fork' | 'restore'>()
  const forkButton = useRef<HTMLButtonElement>(null)
  const restoreButton = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)

  async function fork(form: FormData): Promise<void> {
    const { id } = await forkVersion(project.id, number, String(form.get('name')).trim() || undefined)
    navigate(`/projects/${id}`)
  }

  async function restore(): Promise<void> {
    // A refusal stays in the dialog; only a run that has started goes to the conversation.
    const run = await restoreVersion(project.id, number)
    workspace?.begin(async () => run)
    onRestored()
  }

  return (
    <div className="row wrap">
      {previewUrl && (
        <a href={previewUrl} target="_blank" rel="noreferrer" className="button small">
          <ExternalLink size={14} aria-hidden /> Open preview
        </a>
      )}
      <a href={withShare(`/api/v1/projects/${project.id}/export?version=${number}`)} download className="button small">
        <Download size={14} aria-hidden /> Download source
      </a>
      {!IS_GUEST && (
        <button ref={forkButton} type="button" className="button small" onClick={() => setAsking('fork')}>
          <GitFork size={14} aria-hidden /> Fork
        </button>
      )}
      {project.access !== 'view' && number !== project.version && (
        <button
          ref={restoreButton}
          type="button"
          className="button small"
          disabled={workspace?.busy}
          title={workspace?.busy ? 'Wait for the active run to end' : undefined}
          onClick={() => setAsking('restore')}
        >
          <RotateCcw size={14} aria-hidden /> Restore
        </button>
      )}
      {asking === 'fork' && (
        <Confirm
          title={`Fork version ${number}`}
          description="You get a private project of your own with these files, and without the conversation."
          action="Make the fork"
          harmless
          act={fork}
          opener={forkButton}
          onClose={close}
        >
          <Field label="Name" name="name" placeholder={`Fork of ${project.name}`} maxLength={100} />
        </Confirm>
      )}
      {asking === 'restore' && (
        <Confirm
          title={`Restore version ${number}?`}
          description="Its files become a new version, which is checked and built. The versions in between are kept."
          action="Restore it"
          harmless
          act={restore}
          opener={restoreButton}
          onClose={close}
        />
      )}
    </div>
  )
}
