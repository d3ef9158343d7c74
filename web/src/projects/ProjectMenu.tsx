// The menu on a project's card and on its own screen.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, use, useRef, useState } from 'react'
import type { Project } from '../api/client'
import { deleteProject, renameProject } from '../api/projects'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { ExportDialog } from './transfer/ExportDialog'
import { clearUnsent } from './unsent'
import { VariablesDialog } from './VariablesDialog'
import { WorkspaceContext } from './workspace'

/** Offers to rename, export or delete a project, and to set its variables. */
export function ProjectMenu({
  project,
  onDeleted,
}: {
  project: Project
  onDeleted?: () => void
}): ReactNode {
  const [openDialog, setOpenDialog] = useState<'rename' | 'variables' | 'export' | 'delete'>()

  // Variables and Export may start a run, which only the project's own screen shows.
  const isOnProjectScreen = use(WorkspaceContext) !== undefined
  const button = useRef<HTMLButtonElement>(null)
  const close = (): void => setOpenDialog(undefined)
  const dialog = { opener: button, onClose: close }

  async function remove(): Promise<void> {
    await deleteProject(project.id)
    clearUnsent(project.id)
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
          <Menu.Item onSelect={() => setOpenDialog('rename')}>Rename</Menu.Item>
          {isOnProjectScreen && (
            <Menu.Item onSelect={() => setOpenDialog('variables')}>Variables</Menu.Item>
          )}
          {isOnProjectScreen && project.version != null && (
            <Menu.Item onSelect={() => setOpenDialog('export')}>Export</Menu.Item>
          )}
          {project.access === 'owner' && (
            <Menu.Item onSelect={() => setOpenDialog('delete')}>Delete</Menu.Item>
          )}
        </Menu.Content>
      </Menu.Root>
      {openDialog === 'rename' && (
        <Confirm
          {...dialog}
          title="Rename project"
          description="The preview keeps its address."
          confirmLabel="Rename"
          nonDestructive
          onConfirm={(form) => renameProject(project.id, String(form.get('name'))).then(close)}
        >
          <Field label="Name" name="name" defaultValue={project.name} maxLength={100} required />
        </Confirm>
      )}
      {openDialog === 'variables' && <VariablesDialog {...dialog} project={project} />}
      {openDialog === 'export' && project.version != null && (
        <ExportDialog {...dialog} project={project} version={project.version} />
      )}
      {openDialog === 'delete' && (
        <Confirm
          {...dialog}
          title={`Delete “${project.name}”?`}
          description="Its conversation, versions, preview and site go with it, and all the data that they keep. This cannot be undone."
          confirmLabel="Delete project"
          onConfirm={remove}
        />
      )}
    </>
  )
}
