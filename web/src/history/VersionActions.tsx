// What can be done with a version: open it, export it, fork it, publish it, restore it.
import { Download, ExternalLink, GitFork, Globe, RotateCcw } from 'lucide-react'
import { type ReactNode, use, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import { forkVersion, restoreVersion } from '../api/actions'
import type { Project } from '../api/client'
import { IS_GUEST } from '../api/guest'
import type { Version } from '../api/queries'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { PublishDialog } from '../site/Publish'
import { Export } from '../transfer/Export'
import { Confirm } from '../ui/Confirm'
import { Field, TO_APP } from '../ui/controls'
import { optional } from '../ui/forms'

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
  const [asking, setAsking] = useState<'export' | 'fork' | 'publish' | 'restore'>()
  const exportButton = useRef<HTMLButtonElement>(null)
  const publishButton = useRef<HTMLButtonElement>(null)
  const forkButton = useRef<HTMLButtonElement>(null)
  const restoreButton = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)

  async function fork(form: FormData): Promise<void> {
    const { id } = await forkVersion(project.id, number, optional(form, 'name'))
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
        <a href={previewUrl} {...TO_APP} className="button small">
          <ExternalLink size={14} aria-hidden /> Open preview
        </a>
      )}
      <button
        ref={exportButton}
        type="button"
        className="button small"
        onClick={() => setAsking('export')}
      >
        <Download size={14} aria-hidden /> Export
      </button>
      {!IS_GUEST && (
        <button
          ref={forkButton}
          type="button"
          className="button small"
          onClick={() => setAsking('fork')}
        >
          <GitFork size={14} aria-hidden /> Fork
        </button>
      )}
      {project.access === 'owner' && (
        <button
          ref={publishButton}
          type="button"
          className="button small"
          onClick={() => setAsking('publish')}
        >
          <Globe size={14} aria-hidden /> Publish this version
        </button>
      )}
      {project.access !== 'view' && number !== project.version && (
        <button
          ref={restoreButton}
          type="button"
          className="button small"
          disabled={workspace?.busy}
          title={workspace?.busy ? WAIT_FOR_RUN : undefined}
          onClick={() => setAsking('restore')}
        >
          <RotateCcw size={14} aria-hidden /> Restore
        </button>
      )}
      {asking === 'export' && (
        <Export project={project} version={number} opener={exportButton} onClose={close} />
      )}
      {asking === 'publish' && (
        <PublishDialog project={project} version={number} opener={publishButton} onClose={close} />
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
