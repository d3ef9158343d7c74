// The variables that a project's builds are given.
import { useMutation } from '@tanstack/react-query'
import { Eye, Plus, X } from 'lucide-react'
import { type ReactNode, use, useState } from 'react'
import { rebuild, setVariables } from '../api/actions'
import type { Project } from '../api/client'
import { Dialog, IconButton, type Opened } from '../ui/controls'
import { submitted } from '../ui/forms'
import { Failure } from '../ui/States'
import { WorkspaceContext } from './workspace'

type Row = [name: string, value: string]

const BLANK: Row = ['', '']

function checked(rows: Row[]): Project['variables'] {
  const filled = rows
    .map(([name, value]): Row => [name.trim(), value])
    .filter(([name, value]) => name || value)
  const twice = filled.find(
    ([name], index) => filled.findIndex(([other]) => other === name) < index,
  )
  if (filled.some(([name]) => !name)) throw new Error('Each value needs a name.')
  if (twice) throw new Error(`${twice[0]} is there twice. Remove one of them.`)
  return Object.fromEntries(filled)
}

export function Variables({ project, ...dialog }: { project: Project } & Opened): ReactNode {
  const workspace = use(WorkspaceContext)
  const stored = Object.entries(project.variables)
  const [rows, setRows] = useState(stored.length > 0 ? stored : [BLANK])
  const save = useMutation({ mutationFn: async () => setVariables(project.id, checked(rows)) })

  function edit(next: Row[]): void {
    setRows(next)
    save.reset()
  }

  function rebuildPreview(): void {
    workspace?.begin(() => rebuild(project.id, false))
    dialog.onClose()
  }

  return (
    <Dialog
      title="Variables"
      description="Every build is given these. A name starts with VITE_ or NEXT_PUBLIC_."
      width="medium"
      {...dialog}
    >
      <form className="stack scrolling" onSubmit={(event) => (submitted(event), save.mutate())}>
        <div className="notice warning">
          <Eye size={16} aria-hidden />
          <p>
            They end up in the app’s files, where any visitor can read them. Put no secret here.
          </p>
        </div>
        {rows.map(([name, value], index) => (
          <div key={index} className="field variable">
            <input
              aria-label={`Name ${index + 1}`}
              placeholder="VITE_API_URL"
              spellCheck={false}
              autoCapitalize="characters"
              autoFocus={!name && index > 0}
              value={name}
              onChange={(event) => edit(rows.with(index, [event.target.value, value]))}
            />
            <input
              aria-label={`Value ${index + 1}`}
              placeholder="Value"
              spellCheck={false}
              autoCapitalize="off"
              value={value}
              onChange={(event) => edit(rows.with(index, [name, event.target.value]))}
            />
            <IconButton
              icon={X}
              label={`Remove ${name || 'this row'}`}
              onClick={() => edit(rows.toSpliced(index, 1))}
            />
          </div>
        ))}
        <div className="row">
          <button type="button" className="button small" onClick={() => edit([...rows, BLANK])}>
            <Plus size={14} aria-hidden /> Add a variable
          </button>
        </div>
        <Failure error={save.error} />
        {save.isSuccess && (
          <p role="status">
            Saved. The preview gets them at its next build
            {project.siteUrl && ', and the site when it is next published'}.
          </p>
        )}
        <div className="actions">
          <button type="button" className="button" onClick={dialog.onClose}>
            {save.isSuccess ? 'Done' : 'Cancel'}
          </button>
          {save.isSuccess && project.version != null ? (
            <button
              key="rebuild"
              type="button"
              className="button primary"
              autoFocus
              disabled={workspace?.busy}
              onClick={rebuildPreview}
            >
              Rebuild the preview
            </button>
          ) : (
            <button className="button primary" disabled={save.isPending || save.isSuccess}>
              Save
            </button>
          )}
        </div>
      </form>
    </Dialog>
  )
}
