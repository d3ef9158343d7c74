// The Export dialog.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, use, useState } from 'react'
import type { Project, Run } from '../../api/client'
import { buildForExport, downloadSite, exportUrl } from '../../api/transfers'
import { waitForRun } from '../../live/runs'
import { RunProgress } from '../../runs/RunProgress'
import { Dialog, type DialogControl, DoneButtonRow } from '../../ui/Dialog'
import { ErrorNotice } from '../../ui/States'
import { WAIT_FOR_RUN, WorkspaceContext } from '../workspace'

/** The formats that need no build, so that a plain link downloads them. */
const LINKED_FORMATS = [
  ['source', 'Source', 'The files as they are, to work on anywhere.'],
  ['git', 'Git repository', 'The same, with a commit for each version up to this one.'],
] as const

/** Downloads a version as source, as a git repository, or as a built site. */
export function ExportDialog({
  project,
  version,
  ...dialog
}: { project: Project; version: number } & DialogControl): ReactNode {
  const canBuild = project.access !== 'view'
  const blocked = use(WorkspaceContext)?.busy && canBuild
  const [run, setRun] = useState<Run>()
  const site = useMutation({
    async mutationFn() {
      setRun(undefined)
      if (canBuild) {
        const building = await buildForExport(project.id, version)
        setRun(building)
        if ((await waitForRun(building)).statusChange?.status !== 'succeeded') return
      }

      await downloadSite(project.id, version)
    },
  })

  return (
    <Dialog
      title={`Export version ${version}`}
      description="Each is a zip of one folder."
      width="medium"
      {...dialog}
    >
      <div className="stack scrolling">
        <ul className="list">
          {LINKED_FORMATS.map(([format, name, description]) => (
            <FormatRow key={format} name={name} description={description}>
              <a
                href={exportUrl(project.id, version, format)}
                download
                className="button small push"
                aria-label={`Download ${name.toLowerCase()}`}
              >
                Download
              </a>
            </FormatRow>
          ))}
          <FormatRow
            name="Built site"
            description="A production build, for any host of static files."
          >
            <button
              type="button"
              className="button small push"
              aria-label={canBuild ? undefined : 'Download built site'}
              disabled={site.isPending || blocked}
              title={blocked ? WAIT_FOR_RUN : undefined}
              onClick={() => site.mutate()}
            >
              {canBuild ? 'Build and download' : 'Download'}
            </button>
          </FormatRow>
        </ul>
        {run && <RunProgress run={run} done="The site is built." />}
        <ErrorNotice error={site.error} />
      </div>
      <DoneButtonRow onClose={dialog.onClose} />
    </Dialog>
  )
}

function FormatRow({
  name,
  description,
  children,
}: {
  name: string
  description: string
  children: ReactNode
}): ReactNode {
  return (
    <li className="list-row">
      <div>
        <p className="strong">{name}</p>
        <p className="muted small-text">{description}</p>
      </div>
      {children}
    </li>
  )
}
