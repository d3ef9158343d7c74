// Downloads a version: its source, its history, or its built site.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, use, useState } from 'react'
import type { Project, Run } from '../api/client'
import { downloadSite, exportUrl, packageVersion } from '../api/transfers'
import { until } from '../live/runs'
import { RunProgress } from '../project/RunProgress'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { Dialog, DoneRow, type Opened } from '../ui/controls'
import { Failure } from '../ui/States'

const READY = [
  ['source', 'Source', 'The files as they are, to work on anywhere.'],
  ['git', 'Git repository', 'The same, with a commit for each version up to this one.'],
] as const

export function Export({
  project,
  version,
  ...dialog
}: { project: Project; version: number } & Opened): ReactNode {
  const builds = project.access !== 'view'
  const blocked = use(WorkspaceContext)?.busy && builds
  const [run, setRun] = useState<Run>()
  const site = useMutation({
    async mutationFn() {
      setRun(undefined)
      if (builds) {
        const building = await packageVersion(project.id, version)
        setRun(building)
        if ((await until(building, () => false)).change?.status !== 'succeeded') return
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
          {READY.map(([format, name, about]) => (
            <Format key={format} name={name} about={about}>
              <a
                href={exportUrl(project.id, version, format)}
                download
                className="button small push"
                aria-label={`Download ${name.toLowerCase()}`}
              >
                Download
              </a>
            </Format>
          ))}
          <Format name="Built site" about="A production build, for any host of static files.">
            <button
              type="button"
              className="button small push"
              aria-label={builds ? undefined : 'Download built site'}
              disabled={site.isPending || blocked}
              title={blocked ? WAIT_FOR_RUN : undefined}
              onClick={() => site.mutate()}
            >
              {builds ? 'Build and download' : 'Download'}
            </button>
          </Format>
        </ul>
        {run && <RunProgress run={run} done="The site is built." />}
        <Failure error={site.error} />
      </div>
      <DoneRow onClose={dialog.onClose} />
    </Dialog>
  )
}

function Format({
  name,
  about,
  children,
}: {
  name: string
  about: string
  children: ReactNode
}): ReactNode {
  return (
    <li className="list-row">
      <div>
        <p className="strong">{name}</p>
        <p className="muted small-text">{about}</p>
      </div>
      {children}
    </li>
  )
}
