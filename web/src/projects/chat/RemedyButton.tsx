// The button that carries out a problem's remedy.
import { type ReactNode, use, useState } from 'react'
import type { Schemas } from '../../api/client'
import { VariablesDialog } from '../VariablesDialog'
import { WAIT_FOR_RUN, WorkspaceContext } from '../workspace'

/** Offers to set the missing variables, or to ask the agent, if the user may change the project. */
export function RemedyButton({ remedy }: { remedy: Schemas['Remedy'] }): ReactNode {
  const workspace = use(WorkspaceContext)
  const [isDialogOpen, setDialogOpen] = useState(false)
  if (!workspace || workspace.readOnly) return null

  if (remedy.kind === 'askAgent') {
    return (
      <button
        type="button"
        className="button small remedy"
        disabled={workspace.busy}
        title={workspace.busy ? WAIT_FOR_RUN : remedy.prompt}
        onClick={() => workspace.ask(remedy.prompt)}
      >
        Ask the agent to port it
      </button>
    )
  }

  const unset = remedy.names.filter((name) => !workspace.project.variables[name])
  return (
    <>
      {unset.length > 0 && (
        <button type="button" className="button small remedy" onClick={() => setDialogOpen(true)}>
          {unset.length === 1 ? `Set ${unset[0]}` : 'Set the variables'}
        </button>
      )}
      {isDialogOpen && (
        <VariablesDialog
          project={workspace.project}
          missing={unset}
          onClose={() => setDialogOpen(false)}
        />
      )}
    </>
  )
}
