// One of an app's people in the Access dialog, with what the owner can do about them.
import { useMutation } from '@tanstack/react-query'
import { KeyRound, Pencil, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { createGuestLink, type Person, removePerson, setRoles } from '../api/people'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { ErrorNotice } from '../ui/States'
import { GranteeName } from './Grantee'

const GUEST_STATUSES = {
  active: 'Guest',
  invited: 'Guest, invited and not yet joined',
  registered: 'Guest who registered, and can open only what is public',
}

/** Splits typed roles at commas and spaces. */
export function parseRoles(text: string): string[] {
  return text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean)
}

interface Props {
  project: string
  person: Person
  /** Gets the server's answer to a change, which may hold a new link. */
  onChanged: (person: Person) => void
  onRemoved: () => void
}

export function PersonRow({ project, person, onChanged, onRemoved }: Props): ReactNode {
  const { who, kind, status, name, roles, members } = person
  const [openDialog, setOpenDialog] = useState<'roles' | 'remove'>()
  const close = (): void => setOpenDialog(undefined)
  const link = useMutation({
    mutationFn: () => createGuestLink(project, who),
    onSuccess: onChanged,
  })

  async function saveRoles(form: FormData): Promise<void> {
    onChanged(await setRoles(project, who, parseRoles(String(form.get('roles')))))
    close()
  }

  const memberStatus = status === 'invited' ? 'Colleague who has not signed in yet' : 'Member'

  return (
    <li className="list-row grantee-row">
      <GranteeName who={who} members={members}>
        {kind !== 'group' && (
          <p className="small-text muted">
            {name && `${name} · `}
            {kind === 'guest' ? GUEST_STATUSES[status] : memberStatus}
          </p>
        )}
        {roles.length > 0 && (
          <p className="row wrap roles">
            {roles.map((role) => (
              <span key={role} className="badge">
                {role}
              </span>
            ))}
          </p>
        )}
        <ErrorNotice error={link.error} />
      </GranteeName>
      {kind === 'guest' && (
        <IconButton
          icon={KeyRound}
          label={`New ${status === 'invited' ? 'invitation' : 'reset'} link for ${who}`}
          disabled={link.isPending}
          onClick={() => link.mutate()}
        />
      )}
      <IconButton
        icon={Pencil}
        label={`Change the roles of ${who}`}
        onClick={() => setOpenDialog('roles')}
      />
      <IconButton icon={X} label={`Remove ${who}`} onClick={() => setOpenDialog('remove')} />
      {openDialog === 'roles' && (
        <Confirm
          title={`Roles of ${who}`}
          description={
            status === 'registered'
              ? 'Saving makes them one of the chosen people. If their address is not yet verified, that waits until they use an invitation link.'
              : 'Roles are names that the app uses, such as finance. A change counts at once.'
          }
          confirmLabel="Save roles"
          nonDestructive
          onConfirm={saveRoles}
          onClose={close}
        >
          <Field
            label="Roles, separated by commas"
            name="roles"
            defaultValue={roles.join(', ')}
            autoCapitalize="off"
          />
        </Confirm>
      )}
      {openDialog === 'remove' && (
        <Confirm
          title={`Remove ${who}?`}
          description={
            kind === 'guest'
              ? 'Their account and their links stop working at once. The documents that they made stay.'
              : 'They lose these roles at once, and their place among the chosen people.'
          }
          confirmLabel="Remove"
          onConfirm={() => removePerson(project, who).then(onRemoved).then(close)}
          onClose={close}
        />
      )}
    </li>
  )
}
