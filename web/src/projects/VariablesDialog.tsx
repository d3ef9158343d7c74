// The dialog for the variables that a project's builds receive.
import { useMutation } from '@tanstack/react-query'
import { Eye, Plus, X } from 'lucide-react'
import { type FormEvent, type ReactNode, use, useState } from 'react'
import type { Project } from '../api/client'
import { setVariables } from '../api/projects'
import { rebuild } from '../api/runs'
import { IconButton } from '../ui/controls'
import { Dialog, type DialogControl } from '../ui/Dialog'
import { ErrorNotice } from '../ui/States'
import { WorkspaceContext } from './workspace'

type VariableRow = [name: string, value: string]

interface Props extends DialogControl {
  project: Project
  /** The names of variables that the app needs. Each gets a row that waits for its value. */
  missing?: string[]
}

const BLANK_ROW: VariableRow = ['', '']

/** Converts the rows to variables, and throws if a name is missing or repeated. */
function validateRows(rows: VariableRow[]): Project['variables'] {
  const filled = rows
    .map(([name, value]): VariableRow => [name.trim(), value])
    .filter(([name, value]) => name || value)
  const duplicate = filled.find(
    ([name], index) => filled.findIndex(([other]) => other === name) < index,
  )
  if (filled.some(([name]) => !name)) throw new Error('Each value needs a name.')
  if (duplicate) throw new Error(`${duplicate[0]} is there twice. Remove one of them.`)
  return Object.fromEntries(filled)
}

/** Edits a project's variables, and then offers to rebuild the preview. */
export function VariablesDialog({ project, missing = [], ...dialog }: Props): ReactNode {
  const workspace = use(WorkspaceContext)
  const added = missing.filter((name) => !Object.hasOwn(project.variables, name))
  const initial = [
    ...Object.entries(project.variables),
    ...added.map((name): VariableRow => [name, '']),
  ]
  const [rows, setRows] = useState(initial.length > 0 ? initial : [BLANK_ROW])
  const save = useMutation({ mutationFn: async () => setVariables(project.id, validateRows(rows)) })

  function edit(next: VariableRow[]): void {
    setRows(next)
    save.reset()
  }

  function rebuildPreview(): void {
    workspace?.startRun(() => rebuild(project.id, false))
    dialog.onClose()
  }

  function submit(event: FormEvent): void {
    event.preventDefault()
    save.mutate()
  }

  return (
    <Dialog
      title="Variables"
      description="Every build is given these. A name starts with VITE_ or NEXT_PUBLIC_."
      width="medium"
      {...dialog}
    >
      <form className="stack scrolling" onSubmit={submit}>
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
              autoFocus={name === missing[0]}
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
          <button type="button" className="button small" onClick={() => edit([...rows, BLANK_ROW])}>
            <Plus size={14} aria-hidden /> Add a variable
          </button>
        </div>
        <ErrorNotice error={save.error} />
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
