// One member in the administrator's list.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import { invalidate } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { MemberSpending } from '../billing/MemberSpending'
import { formatAgo, formatExactMoney, pluralize } from '../lib/format'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { Dialog, DoneButtonRow } from '../ui/Dialog'

interface Props {
  member: Schemas['Member']
  isOwn: boolean
  /** The administrator's own credits. */
  credits: Schemas['Credits'] | undefined
  /** The members to suggest as the new owner of a disabled member's projects. */
  successors: string[]
}

/** Shows a member, with a menu of what an administrator can do about them. */
export function MemberRow({ member, isOwn, credits, successors }: Props): ReactNode {
  // Administrators may manage their own spending, since there may be nobody else to ask.
  const limited = credits?.enabled || credits?.monthlyBudgetMicros != null
  return (
    <li className="list-row">
      <div>
        <p className="strong clip">{member.email}</p>
        <p className="muted small-text">
          {member.admin ? 'Administrator' : 'Member'} · {pluralize(member.projects, 'project')} ·
          joined {formatAgo(member.createdAt)}
          {credits?.enabled && ` · ${formatExactMoney(member.balanceMicros)} of credit`}
        </p>
      </div>
      <span className="row push">
        {member.disabled && <span className="badge">disabled</span>}
        {isOwn && <span className="badge">you</span>}
        {(!isOwn || limited) && <MemberSpending member={member} />}
        {!isOwn && <MemberActions member={member} successors={successors} />}
      </span>
    </li>
  )
}

function MemberActions({ member, successors }: Pick<Props, 'member' | 'successors'>): ReactNode {
  const { id, email, admin, disabled, projects } = member
  const [openDialog, setOpenDialog] = useState<
    'role' | 'disable' | 'enable' | 'reset' | 'transfer'
  >()
  const [resetLink, setResetLink] = useState<string | null>()
  const button = useRef<HTMLButtonElement>(null)
  const suggestions = useId()
  const dialog = { opener: button, onClose: close }

  function close(): void {
    setOpenDialog(undefined)
    setResetLink(undefined)
  }

  async function change(body: Schemas['MemberChange']): Promise<void> {
    await unwrap(api.PATCH('/api/v1/users/{id}', { ...byId(id), body }))
    close()
    await invalidate('members', 'invitations')
  }

  async function reset(): Promise<void> {
    setResetLink((await unwrap(api.POST('/api/v1/users/{id}/reset', byId(id)))).url)
    setOpenDialog(undefined)
    await invalidate('invitations')
  }

  async function transfer(form: FormData): Promise<void> {
    await unwrap(
      api.POST('/api/v1/users/{id}/transfer', {
        ...byId(id),
        body: { to: String(form.get('to')) },
      }),
    )

    close()
    await invalidate('members', 'projects')
  }

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${email}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          <Menu.Item onSelect={() => setOpenDialog('role')}>
            {admin ? 'Make a member' : 'Make an administrator'}
          </Menu.Item>
          {!disabled && (
            <Menu.Item onSelect={() => setOpenDialog('reset')}>Reset password</Menu.Item>
          )}
          {disabled && projects > 0 && (
            <Menu.Item onSelect={() => setOpenDialog('transfer')}>Transfer projects</Menu.Item>
          )}
          <Menu.Item onSelect={() => setOpenDialog(disabled ? 'enable' : 'disable')}>
            {disabled ? 'Enable' : 'Disable'}
          </Menu.Item>
        </Menu.Content>
      </Menu.Root>
      {openDialog === 'role' && (
        <Confirm
          {...dialog}
          title={`Make ${email} ${admin ? 'a member' : 'an administrator'}?`}
          description="Administrators add models, invite people, and can reset or disable any other account."
          confirmLabel="Change role"
          onConfirm={() => change({ admin: !admin })}
        />
      )}
      {openDialog === 'disable' && (
        <Confirm
          {...dialog}
          title={`Disable ${email}?`}
          description="This signs them out, cancels their runs, and deletes their API tokens and share links. Their projects stay, and can then be handed to someone else."
          confirmLabel="Disable"
          onConfirm={() => change({ disabled: true })}
        />
      )}
      {openDialog === 'enable' && (
        <Confirm
          {...dialog}
          title={`Enable ${email}?`}
          description="They can sign in again. Their API tokens and share links do not come back."
          confirmLabel="Enable"
          onConfirm={() => change({ disabled: false })}
        />
      )}
      {openDialog === 'reset' && (
        <Confirm
          {...dialog}
          title={`Reset the password of ${email}?`}
          description="Their password and API tokens stop working, and they are signed out. You get a link at which they set a new password."
          confirmLabel="Reset password"
          onConfirm={reset}
        />
      )}
      {openDialog === 'transfer' && (
        <Confirm
          {...dialog}
          title={`Transfer ${pluralize(projects, 'project')}?`}
          description={`Every project of ${email} gets a new owner.`}
          confirmLabel="Transfer"
          onConfirm={transfer}
        >
          <Field
            label="Email of the new owner"
            name="to"
            type="email"
            list={suggestions}
            autoComplete="off"
            required
          />
          <datalist id={suggestions}>
            {successors.map((successor) => (
              <option key={successor} value={successor} />
            ))}
          </datalist>
        </Confirm>
      )}
      {resetLink && (
        <Dialog
          {...dialog}
          title="The password is reset"
          description={`No mail is sent, so pass this on to ${email}.`}
        >
          <SecretField label="Reset link" value={resetLink} />
          <DoneButtonRow onClose={close} />
        </Dialog>
      )}
    </>
  )
}
