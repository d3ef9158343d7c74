// The members page.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { useCredits } from '../api/billing'
import { invalidate, usePagedQuery } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { formatDateTime } from '../lib/format'
import { submitAndReset } from '../lib/forms'
import { ReservedNames } from '../sites/ReservedNames'
import { Field } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { Page } from '../ui/Layout'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../ui/States'
import { MemberRow } from './MemberRow'

/** Shows an administrator who has an account, and who is invited. */
export function MembersPage({ user }: { user: Schemas['Account'] }): ReactNode {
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
          <EmptyState title="Only an administrator can see and invite members." />
        )}
      </div>
    </Page>
  )
}

function describeInvitation({ reset, admin }: { reset: boolean; admin: boolean }): string {
  if (reset) return 'Password reset'
  return admin ? 'Invited as an administrator' : 'Invited'
}

function Invitations(): ReactNode {
  const invitations = usePagedQuery(['invitations'], (cursor) =>
    unwrap(api.GET('/api/v1/invitations', { params: { query: { cursor } } })),
  )
  const invite = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(
        api.POST('/api/v1/invitations', {
          body: { email: String(form.get('email')), admin: form.has('admin') },
        }),
      ),
    onSuccess: () => invalidate('invitations'),
  })

  const revoke = useMutation({
    mutationFn: (id: string) => unwrap(api.DELETE('/api/v1/invitations/{id}', byId(id))),
    onSuccess: (_, id) => invite.data?.id === id && invite.reset(),
    onSettled: () => invalidate('invitations'),
  })

  return (
    <>
      <form className="card stack padded" onSubmit={submitAndReset(invite)}>
        <div className="inline-form">
          <Field label="Email to invite" name="email" type="email" autoComplete="off" required />
          <button className="button primary" disabled={invite.isPending}>
            Invite
          </button>
        </div>
        <label className="row">
          <input type="checkbox" name="admin" /> As an administrator
        </label>
        <ErrorNotice error={invite.error} />
        {invite.data?.url && (
          <SecretField
            label="Invitation link"
            value={invite.data.url}
            note={
              invite.data.mailed
                ? `It is also being mailed to ${invite.data.email}.`
                : `No mail is sent, so pass it on to ${invite.data.email}.`
            }
          />
        )}
      </form>
      {!invitations.data && <Loading query={invitations} />}
      {invitations.data && invitations.data.length > 0 && <h2>Unused links</h2>}
      <ErrorNotice error={revoke.error} />
      <ul className="list" aria-label="Unused links">
        {invitations.data?.map(({ id, email, admin, reset, expiresAt }) => (
          <li key={id} className="list-row">
            <div>
              <p className="strong clip">{email}</p>
              <p className="muted small-text">
                {describeInvitation({ reset, admin })} · until {formatDateTime(expiresAt)}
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
      <LoadMore query={invitations} label="Show older links" />
    </>
  )
}

function Accounts({ own }: { own: string }): ReactNode {
  const members = usePagedQuery(['members'], (cursor) =>
    unwrap(api.GET('/api/v1/users', { params: { query: { cursor } } })),
  )
  const credits = useCredits().data
  const successors =
    members.data?.filter(({ disabled }) => !disabled).map(({ email }) => email) ?? []

  return (
    <>
      <h2>Accounts</h2>
      {!members.data && <Loading query={members} />}
      <ul className="list" aria-label="Accounts">
        {members.data?.map((member) => (
          <MemberRow
            key={member.id}
            member={member}
            isOwn={member.email === own}
            credits={credits}
            successors={successors}
          />
        ))}
      </ul>
      <LoadMore query={members} label="Show more members" />
    </>
  )
}
