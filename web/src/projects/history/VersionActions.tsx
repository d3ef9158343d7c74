// The buttons on a version's page.
import { Download, ExternalLink, GitFork, Globe, RotateCcw } from 'lucide-react'
import { type ReactNode, use, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import type { Project } from '../../api/client'
import { forkVersion, restoreVersion, type Version } from '../../api/versions'
import { optionalField } from '../../lib/forms'
import { IS_SHARE_LINK } from '../../lib/shareLink'
import { PublishDialog } from '../../sites/Publish'
import { Confirm } from '../../ui/Confirm'
import { Field } from '../../ui/controls'
import { APP_LINK_PROPS } from '../../ui/links'
import { ExportDialog } from '../transfer/ExportDialog'
import { WAIT_FOR_RUN, WorkspaceContext } from '../workspace'

/** Offers to open, export, fork, publish or restore a version, as far as the user may. */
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
  const [openDialog, setOpenDialog] = useState<'export' | 'fork' | 'publish' | 'restore'>()
  const exportButton = useRef<HTMLButtonElement>(null)
  const publishButton = useRef<HTMLButtonElement>(null)
  const forkButton = useRef<HTMLButtonElement>(null)
  const restoreButton = useRef<HTMLButtonElement>(null)
  const close = (): void => setOpenDialog(undefined)

  async function fork(form: FormData): Promise<void> {
    const { id } = await forkVersion(project.id, number, optionalField(form, 'name'))
    navigate(`/projects/${id}`)
  }

  async function restore(): Promise<void> {
    // A refusal stays in the dialog; only a run that has started goes to the conversation.
    const run = await restoreVersion(project.id, number)
    workspace?.startRun(async () => run)
    onRestored()
  }

  return (
    <div className="row wrap">
      {previewUrl && (
        <a href={previewUrl} {...APP_LINK_PROPS} className="button small">
          <ExternalLink size={14} aria-hidden /> Open preview
        </a>
      )}
      <button
        ref={exportButton}
        type="button"
        className="button small"
        onClick={() => setOpenDialog('export')}
      >
        <Download size={14} aria-hidden /> Export
      </button>
      {!IS_SHARE_LINK && (
        <button
          ref={forkButton}
          type="button"
          className="button small"
          onClick={() => setOpenDialog('fork')}
        >
          <GitFork size={14} aria-hidden /> Fork
        </button>
      )}
      {project.access === 'owner' && (
        <button
          ref={publishButton}
          type="button"
          className="button small"
          onClick={() => setOpenDialog('publish')}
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
          onClick={() => setOpenDialog('restore')}
        >
          <RotateCcw size={14} aria-hidden /> Restore
        </button>
      )}
      {openDialog === 'export' && (
        <ExportDialog project={project} version={number} opener={exportButton} onClose={close} />
      )}
      {openDialog === 'publish' && (
        <PublishDialog project={project} version={number} opener={publishButton} onClose={close} />
      )}
      {openDialog === 'fork' && (
        <Confirm
          title={`Fork version ${number}`}
          description="You get a private project of your own with these files, and without the conversation."
          confirmLabel="Create fork"
          nonDestructive
          onConfirm={fork}
          opener={forkButton}
          onClose={close}
        >
          <Field label="Name" name="name" placeholder={`Fork of ${project.name}`} maxLength={100} />
        </Confirm>
      )}
      {openDialog === 'restore' && (
        <Confirm
          title={`Restore version ${number}?`}
          description="Its files become a new version, which is checked and built. The versions in between are kept."
          confirmLabel="Restore it"
          nonDestructive
          onConfirm={restore}
          opener={restoreButton}
          onClose={close}
        />
      )}
    </div>
  )
}
