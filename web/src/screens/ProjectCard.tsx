// One project in the list, and the menu that it has there and on its own screen.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { useMutation } from '@tanstack/react-query'
import { AppWindow, Ellipsis } from 'lucide-react'
import { type FormEvent, type ReactNode, use, useRef, useState } from 'react'
import { Link } from 'wouter'
import { api, byId, must, type Project } from '../api/client'
import { queries, refresh } from '../api/queries'
import { forgetProject } from '../project/unsent'
import { Variables } from '../project/Variables'
import { WorkspaceContext } from '../project/workspace'
import { Export } from '../transfer/Export'
import { Dialog, Field, IconButton } from '../ui/controls'
import { ago, importedAs } from '../ui/format'
import { Failure } from '../ui/States'

export function ProjectCard({ project }: { project: Project }): ReactNode {
  return (
    <li className="project-card">
      <Link href={`/projects/${project.id}`}>
        <span className="thumbnail">
          {project.thumbnailUrl ? (
            <img src={project.thumbnailUrl} alt="" loading="lazy" />
          ) : (
            <AppWindow size={28} aria-hidden />
          )}
        </span>
        <span className="strong clip">{project.name}</span>
        <span className="muted small-text">
          {project.access === 'owner'
            ? `${project.version ? `Version ${project.version}` : 'Not built yet'} · ${importedAs(project.template) ? 'imported' : 'started'} ${ago(project.createdAt)}`
            : `${project.owner} · you can ${project.access}`}
        </span>
      </Link>
      <ProjectMenu project={project} />
    </li>
  )
}

export function ProjectMenu({ project, onDeleted }: { project: Project; onDeleted?: () => void }): ReactNode {
  const [asking, setAsking] = useState<'rename' | 'variables' | 'export' | 'delete'>()
  // Variables and Export may start a run, which only the project's own screen shows.
  const opened = use(WorkspaceContext) !== undefined
  const button = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)
  const rename = useMutation({
    mutationFn: (name: string) => must(api.PATCH('/api/v1/projects/{id}', { ...byId(project.id), body: { name } })),
    onSuccess: () => refresh('projects').then(close),
  })
  const remove = useMutation({
    mutationFn: () => must(api.DELETE('/api/v1/projects/{id}', byId(project.id))),
    onSuccess: () => {
      // Only the lists are read again: the project itself is no longer there.
      void queries.invalidateQueries({
        queryKey: ['projects'],
        predicate: ({ queryKey }) => queryKey[1] !== project.id,
      })
      forgetProject(project.id)
      onDeleted?.()
    },
  })
  const cancel = (
    <button type="button" className="button" onClick={close}>
      Cancel
    </button>
  )

  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault()
    rename.mutate(String(new FormData(event.currentTarget).get('name')))
  }

  if (project.access === 'view') return null
  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${project.name}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          <Menu.Item onSelect={() => setAsking('rename')}>Rename</Menu.Item>
          {opened && <Menu.Item onSelect={() => setAsking('variables')}>Variables</Menu.Item>}
          {opened && project.version != null && <Menu.Item onSelect={() => setAsking('export')}>Export</Menu.Item>}
          {project.access === 'owner' && <Menu.Item onSelect={() => setAsking('delete')}>Delete</Menu.Item>}
        </Menu.Content>
      </Menu.Root>
      {asking === 'rename' && (
        <Dialog title="Rename project" description="The preview keeps its address." opener={button} onClose={close}>
          <form className="stack" onSubmit={submit}>
            <Field label="Name" name="name" defaultValue={project.name} maxLength={100} required />
            <Failure error={rename.error} />
            <div className="actions">
              {cancel}
              <button className="button primary" disabled={rename.isPending}>
                Rename
              </button>
            </div>
          </form>
        </Dialog>
      )}
      {asking === 'variables' && <Variables project={project} opener={button} onClose={close} />}
      {asking === 'export' && project.version != null && (
        <Export project={project} version={project.version} opener={button} onClose={close} />
      )}
      {asking === 'delete' && (
        <Dialog
          title={`Delete “${project.name}”?`}
          description="Its conversation, versions, preview and site go with it, and all the data that they keep. This cannot be undone."
          opener={button}
          onClose={close}
        >
          <Failure error={remove.error} />
          <div className="actions">
            {cancel}
            <button type="button" className="button danger" disabled={remove.isPending} onClick={() => remove.mutate()}>
              Delete project
            </button>
          </div>
        </Dialog>
      )}
    </>
  )
}
