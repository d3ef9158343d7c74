// One member in the administrator's list.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import { invalidate } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { useSession } from '../api/session'
import { MemberSpending } from '../billing/MemberSpending'
import { formatAgo, formatExactMoney, pluralize } from '../lib/format'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { Dialog, DoneButtonRow } from '../ui/Dialog'
import { MemberSessions } from './sessions/Sessions'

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
        <p className="clip">
          <span className="strong">{member.email}</span>
          {member.name && <span className="muted"> · {member.name}</span>}
        </p>
        <p className="muted small-text">
          {describeRole(member)}
          {member.sso && ' · single sign-on'} · {describeWork(member)} · joined{' '}
          {formatAgo(member.createdAt)}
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

function describeRole({ admin, adminByProvider }: Schemas['Member']): string {
  if (adminByProvider) return 'Administrator by the provider’s group'
  return admin ? 'Administrator' : 'Member'
}

/** Counts what a member owns, such as "2 projects and 1 mirrored run". */
function describeWork({ projects, runs }: Schemas['Member']): string {
  if (runs === 0) return pluralize(projects, 'project')

  const mirrored = pluralize(runs, 'mirrored run')
  return projects === 0 ? mirrored : `${pluralize(projects, 'project')} and ${mirrored}`
}

function MemberActions({ member, successors }: Pick<Props, 'member' | 'successors'>): ReactNode {
  const { id, email, admin, adminByProvider, disabled, projects, runs } = member
  const allowsPasswords = useSession().data?.passwords
  const [openDialog, setOpenDialog] = useState<
    'role' | 'disable' | 'enable' | 'reset' | 'transfer' | 'sessions'
  >()
  const [resetLink, setResetLink] = useState<Schemas['Invitation']>()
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
    setResetLink(await unwrap(api.POST('/api/v1/users/{id}/reset', byId(id))))
    setOpenDialog(undefined)
    await invalidate('members', 'invitations')
  }

  async function transfer(form: FormData): Promise<void> {
    await unwrap(
      api.POST('/api/v1/users/{id}/transfer', {
        ...byId(id),
        body: { to: String(form.get('to')) },
      }),
    )

    close()
    await invalidate('members', 'projects', 'runs')
  }

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${email}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          {!adminByProvider && (
            <Menu.Item onSelect={() => setOpenDialog('role')}>
              {admin ? 'Make a member' : 'Make an administrator'}
            </Menu.Item>
          )}
          {!disabled && <Menu.Item onSelect={() => setOpenDialog('sessions')}>Sessions</Menu.Item>}
          {!disabled && allowsPasswords && (
            <Menu.Item onSelect={() => setOpenDialog('reset')}>Reset password</Menu.Item>
          )}
          {disabled && projects + runs > 0 && (
            <Menu.Item onSelect={() => setOpenDialog('transfer')}>
              {projects > 0 ? 'Transfer projects' : 'Transfer runs'}
            </Menu.Item>
          )}
          <Menu.Item onSelect={() => setOpenDialog(disabled ? 'enable' : 'disable')}>
            {disabled ? 'Enable' : 'Disable'}
          </Menu.Item>
        </Menu.Content>
      </Menu.Root>
      {openDialog === 'sessions' && <MemberSessions {...dialog} member={member} />}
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
          description="This signs them out, cancels their runs, and deletes their API tokens and share links. Their projects and mirrored runs stay, and can then be handed to someone else."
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
          description={`Their password and API tokens stop working, and they are signed out. ${member.sso ? 'Their account is unlinked from the identity provider. ' : ''}You get a link at which they set a new password.`}
          confirmLabel="Reset password"
          onConfirm={reset}
        />
      )}
      {openDialog === 'transfer' && (
        <Confirm
          {...dialog}
          title={`Transfer ${describeWork(member)}?`}
          description={`Every project and mirrored run of ${email} gets a new owner.`}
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
      {resetLink?.url && (
        <Dialog
          {...dialog}
          title="The password is reset"
          description={
            resetLink.mailed
              ? `This link is also being mailed to ${email}.`
              : `No mail is sent, so pass this on to ${email}.`
          }
        >
          <SecretField label="Reset link" value={resetLink.url} />
          <DoneButtonRow onClose={close} />
        </Dialog>
      )}
    </>
  )
}
