// For administrators: who has an account, and who is invited.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { useCredits } from '../api/money'
import { refresh, usePages } from '../api/queries'
import { Field } from '../ui/controls'
import { moment } from '../ui/format'
import { sendAndClear } from '../ui/forms'
import { Page } from '../ui/Frame'
import { Secret } from '../ui/Secret'
import { Empty, Failure, More, Pending } from '../ui/States'
import { MemberRow } from './MemberRow'
import { ReservedNames } from './ReservedNames'

export function Members({ user }: { user: Schemas['Account'] }): ReactNode {
  return (
    <Page title="Members">
      <div className="stack slim">
        <h1>Members</h1>
        {user.admin ? (
          <>
            <Invitations />
            <Accounts own={user.email} />
            <ReservedNames />
          </>
        ) : (
          <Empty title="Only an administrator can see and invite members." />
        )}
      </div>
    </Page>
  )
}

function Invitations(): ReactNode {
  const open = usePages(['invitations'], (cursor) =>
    must(api.GET('/api/v1/invitations', { params: { query: { cursor } } })),
  )
  const invite = useMutation({
    mutationFn: (form: FormData) =>
      must(
        api.POST('/api/v1/invitations', {
          body: { email: String(form.get('email')), admin: form.has('admin') },
        }),
      ),
    onSuccess: () => refresh('invitations'),
  })
  const revoke = useMutation({
    mutationFn: (id: string) => must(api.DELETE('/api/v1/invitations/{id}', byId(id))),
    onSuccess: (_, id) => invite.data?.id === id && invite.reset(),
    onSettled: () => refresh('invitations'),
  })
  return (
    <>
      <form className="card stack padded" onSubmit={sendAndClear(invite)}>
        <div className="inline-form">
          <Field label="Email to invite" name="email" type="email" autoComplete="off" required />
          <button className="button primary" disabled={invite.isPending}>
            Invite
          </button>
        </div>
        <label className="row">
          <input type="checkbox" name="admin" /> As an administrator
        </label>
        <Failure error={invite.error} />
        {invite.data?.url && (
          <Secret
            label="Invitation link"
            value={invite.data.url}
            note={`No mail is sent, so pass it on to ${invite.data.email}.`}
          />
        )}
      </form>
      {!open.data && <Pending query={open} />}
      {open.data && open.data.length > 0 && <h2>Links not used yet</h2>}
      <Failure error={revoke.error} />
      <ul className="list" aria-label="Links not used yet">
        {open.data?.map(({ id, email, admin, reset, expiresAt }) => (
          <li key={id} className="list-row">
            <div>
              <p className="strong clip">{email}</p>
              <p className="muted small-text">
                {reset ? 'Password reset' : admin ? 'Invited as an administrator' : 'Invited'} ·
                until {moment(expiresAt)}
              </p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Revoke the link for ${email}`}
              disabled={revoke.isPending}
              onClick={() => revoke.mutate(id)}
            >
              Revoke
            </button>
          </li>
        ))}
      </ul>
      <More query={open} label="Show older links" />
    </>
  )
}

function Accounts({ own }: { own: string }): ReactNode {
  const members = usePages(['members'], (cursor) =>
    must(api.GET('/api/v1/users', { params: { query: { cursor } } })),
  )
  const credits = useCredits().data
  const heirs = members.data?.filter(({ disabled }) => !disabled).map(({ email }) => email) ?? []
  return (
    <>
      <h2>Accounts</h2>
      {!members.data && <Pending query={members} />}
      <ul className="list" aria-label="Accounts">
        {members.data?.map((member) => (
          <MemberRow
            key={member.id}
            member={member}
            isOwn={member.email === own}
            credits={credits}
            heirs={heirs}
          />
        ))}
      </ul>
      <More query={members} label="Show more members" />
    </>
  )
}
