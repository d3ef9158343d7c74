// The part of the Share dialog that names a project's collaborators.
import { useMutation } from '@tanstack/react-query'
import { X } from 'lucide-react'
import { type ComponentProps, type FormEvent, type ReactNode, useState } from 'react'
import {
  type Collaborator,
  removeCollaborator,
  setCollaborator,
  useCollaborators,
} from '../api/people'
import { IconButton } from '../ui/controls'
import { ErrorNotice, Loading } from '../ui/States'
import { granteeError, GranteeField, GranteeName } from './Grantee'

type Access = Collaborator['access']

/** Lists the members and groups that a project is shared with, and adds more. */
export function Collaborators({ project }: { project: string }): ReactNode {
  const collaborators = useCollaborators(project)

  return (
    <>
      <h3>Collaborators</h3>
      <AddCollaborator project={project} />
      {!collaborators.data && <Loading query={collaborators} />}
      <ul className="list" aria-label="Collaborators">
        {collaborators.data?.map((collaborator) => (
          <CollaboratorRow key={collaborator.who} project={project} collaborator={collaborator} />
        ))}
      </ul>
    </>
  )
}

function AddCollaborator({ project }: { project: string }): ReactNode {
  const [who, setWho] = useState('')
  const [access, setAccess] = useState<Access>('view')
  const add = useMutation({
    mutationFn: (grantee: string) => setCollaborator(project, grantee, access),
    onSuccess: (_, added) => setWho((typed) => (typed.trim() === added ? '' : typed)),
  })

  function submit(event: FormEvent): void {
    event.preventDefault()
    add.mutate(who.trim())
  }

  return (
    <>
      <form className="inline-form add-grantee" onSubmit={submit}>
        <GranteeField value={who} onChange={setWho} />
        <AccessSelect aria-label="What they may do" value={access} onChoose={setAccess} />
        <button className="button" disabled={add.isPending}>
          Add
        </button>
      </form>
      <ErrorNotice error={granteeError(add.error, add.variables)} />
    </>
  )
}

function CollaboratorRow({
  project,
  collaborator: { who, access, members },
}: {
  project: string
  collaborator: Collaborator
}): ReactNode {
  // Arrow keys make several choices in a row, and the last must win.
  const scope = { id: `collaborator ${project} ${who}` }
  const change = useMutation({
    mutationFn: (chosen: Access) => setCollaborator(project, who, chosen),
    scope,
  })
  const remove = useMutation({ mutationFn: () => removeCollaborator(project, who), scope })

  return (
    <li className="list-row grantee-row">
      <GranteeName who={who} members={members}>
        <ErrorNotice error={change.error ?? remove.error} />
      </GranteeName>
      <AccessSelect
        className="quiet"
        aria-label={`What ${who} may do`}
        value={change.isPending ? change.variables : access}
        disabled={remove.isPending}
        onChoose={change.mutate}
      />
      <IconButton
        icon={X}
        label={`Remove ${who}`}
        disabled={remove.isPending}
        onClick={() => remove.mutate()}
      />
    </li>
  )
}

function AccessSelect({
  onChoose,
  ...select
}: { onChoose: (access: Access) => void } & ComponentProps<'select'>): ReactNode {
  return (
    <select {...select} onChange={(event) => onChoose(event.target.value as Access)}>
      <option value="view">Can view</option>
      <option value="edit">Can edit</option>
    </select>
  )
}
