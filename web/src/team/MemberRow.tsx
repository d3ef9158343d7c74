// One member in the list, and what an administrator can do about them.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { refresh } from '../api/queries'
import { Confirm } from '../ui/Confirm'
import { Dialog, DoneRow, Field, IconButton } from '../ui/controls'
import { ago, count, exactMoney } from '../ui/format'
import { Secret } from '../ui/Secret'
import { Allowance } from './Allowance'

interface Props {
  member: Schemas['Member']
  isOwn: boolean
  /** The administrator's own. */
  credits: Schemas['Credits'] | undefined
  /** Addresses to suggest for a leaver's projects. */
  heirs: string[]
}

export function MemberRow({ member, isOwn, credits, heirs }: Props): ReactNode {
  // The only administrator has nobody else to ask for credit or a larger budget.
  const limited = credits?.enabled || credits?.monthlyBudgetMicros != null
  return (
    <li className="list-row">
      <div>
        <p className="strong clip">{member.email}</p>
        <p className="muted small-text">
          {member.admin ? 'Administrator' : 'Member'} · {count(member.projects, 'project')} · joined{' '}
          {ago(member.createdAt)}
          {credits?.enabled && ` · ${exactMoney(member.balanceMicros)} of credit`}
        </p>
      </div>
      <span className="row push">
        {member.disabled && <span className="badge">disabled</span>}
        {isOwn && <span className="badge">you</span>}
        {(!isOwn || limited) && <Allowance member={member} />}
        {!isOwn && <Actions member={member} heirs={heirs} />}
      </span>
    </li>
  )
}

function Actions({ member, heirs }: Pick<Props, 'member' | 'heirs'>): ReactNode {
  const { id, email, admin, disabled, projects } = member
  const [asking, setAsking] = useState<'role' | 'disable' | 'enable' | 'reset' | 'transfer'>()
  const [resetLink, setResetLink] = useState<string | null>()
  const button = useRef<HTMLButtonElement>(null)
  const suggestions = useId()
  const close = (): void => (setAsking(undefined), setResetLink(undefined))
  const dialog = { opener: button, onClose: close }

  async function change(body: Schemas['MemberChange']): Promise<void> {
    await must(api.PATCH('/api/v1/users/{id}', { ...byId(id), body }))
    close()
    await refresh('members', 'invitations')
  }

  async function reset(): Promise<void> {
    setResetLink((await must(api.POST('/api/v1/users/{id}/reset', byId(id)))).url)
    setAsking(undefined)
    await refresh('invitations')
  }

  async function transfer(form: FormData): Promise<void> {
    await must(
      api.POST('/api/v1/users/{id}/transfer', {
        ...byId(id),
        body: { to: String(form.get('to')) },
      }),
    )
    close()
    await refresh('members', 'projects')
  }

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${email}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          <Menu.Item onSelect={() => setAsking('role')}>
            {admin ? 'Make a member' : 'Make an administrator'}
          </Menu.Item>
          {!disabled && <Menu.Item onSelect={() => setAsking('reset')}>Reset password</Menu.Item>}
          {disabled && projects > 0 && (
            <Menu.Item onSelect={() => setAsking('transfer')}>Hand over projects</Menu.Item>
          )}
          <Menu.Item onSelect={() => setAsking(disabled ? 'enable' : 'disable')}>
            {disabled ? 'Enable' : 'Disable'}
          </Menu.Item>
        </Menu.Content>
      </Menu.Root>
      {asking === 'role' && (
        <Confirm
          {...dialog}
          title={`Make ${email} ${admin ? 'a member' : 'an administrator'}?`}
          description="Administrators add models, invite people, and can reset or disable any other account."
          action="Change role"
          act={() => change({ admin: !admin })}
        />
      )}
      {asking === 'disable' && (
        <Confirm
          {...dialog}
          title={`Disable ${email}?`}
          description="This signs them out, cancels their runs, and deletes their API tokens and share links. Their projects stay, and can then be handed to someone else."
          action="Disable"
          act={() => change({ disabled: true })}
        />
      )}
      {asking === 'enable' && (
        <Confirm
          {...dialog}
          title={`Enable ${email}?`}
          description="They can sign in again. Their API tokens and share links do not come back."
          action="Enable"
          act={() => change({ disabled: false })}
        />
      )}
      {asking === 'reset' && (
        <Confirm
          {...dialog}
          title={`Reset the password of ${email}?`}
          description="Their password and API tokens stop working, and they are signed out. You get a link at which they set a new password."
          action="Reset password"
          act={reset}
        />
      )}
      {asking === 'transfer' && (
        <Confirm
          {...dialog}
          title={`Hand over ${count(projects, 'project')}?`}
          description={`Every project of ${email} gets a new owner.`}
          action="Hand over"
          act={transfer}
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
            {heirs.map((heir) => (
              <option key={heir} value={heir} />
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
          <Secret label="Reset link" value={resetLink} />
          <DoneRow onClose={close} />
        </Dialog>
      )}
    </>
  )
}
