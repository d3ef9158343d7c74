// A project's menu, on its card and on its own screen.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, use, useRef, useState } from 'react'
import { deleteProject, renameProject } from '../api/actions'
import type { Project } from '../api/client'
import { Export } from '../transfer/Export'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { forgetProject } from './unsent'
import { Variables } from './Variables'
import { WorkspaceContext } from './workspace'

export function ProjectMenu({
  project,
  onDeleted,
}: {
  project: Project
  onDeleted?: () => void
}): ReactNode {
  const [asking, setAsking] = useState<'rename' | 'variables' | 'export' | 'delete'>()
  // Variables and Export may start a run, which only the project's own screen shows.
  const opened = use(WorkspaceContext) !== undefined
  const button = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)
  const dialog = { opener: button, onClose: close }

  async function remove(): Promise<void> {
    await deleteProject(project.id)
    forgetProject(project.id)
    onDeleted?.()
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
          {opened && project.version != null && (
            <Menu.Item onSelect={() => setAsking('export')}>Export</Menu.Item>
          )}
          {project.access === 'owner' && (
            <Menu.Item onSelect={() => setAsking('delete')}>Delete</Menu.Item>
          )}
        </Menu.Content>
      </Menu.Root>
      {asking === 'rename' && (
        <Confirm
          {...dialog}
          title="Rename project"
          description="The preview keeps its address."
          action="Rename"
          harmless
          act={(form) => renameProject(project.id, String(form.get('name'))).then(close)}
        >
          <Field label="Name" name="name" defaultValue={project.name} maxLength={100} required />
        </Confirm>
      )}
      {asking === 'variables' && <Variables {...dialog} project={project} />}
      {asking === 'export' && project.version != null && (
        <Export {...dialog} project={project} version={project.version} />
      )}
      {asking === 'delete' && (
        <Confirm
          {...dialog}
          title={`Delete “${project.name}”?`}
          description="Its conversation, versions, preview and site go with it, and all the data that they keep. This cannot be undone."
          action="Delete project"
          act={remove}
        />
      )}
    </>
  )
}
