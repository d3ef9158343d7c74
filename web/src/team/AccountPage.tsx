// The account page.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { invalidate, queryClient } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { useSession } from '../api/session'
import { formatBytes, formatDateTime, pluralize } from '../lib/format'
import { submitAndReset, takeFormData } from '../lib/forms'
import { GithubOAuthResult } from '../projects/git/GitAccess'
import { GitTokens } from '../projects/git/GitTokens'
import { Field } from '../ui/controls'
import { ProgressBar } from '../ui/Figures'
import { Page } from '../ui/Layout'
import { ErrorNotice } from '../ui/States'
import { ApiTokens } from './ApiTokens'
import { ProviderKeys } from './ProviderKeys'
import { OwnSessions } from './sessions/Sessions'

/** Shows a member's name, groups, tokens, provider keys, password, sessions and quotas. */
export function AccountPage({ user }: { user: Schemas['Account'] }): ReactNode {
  const allowsPasswords = useSession().data?.passwords
  // A first password would still let them in after the identity provider has stopped doing so.
  const canSetPassword = allowsPasswords && (user.hasPassword || !user.sso)

  return (
    <Page title="Account">
      <div className="stack slim">
        <h1>Account</h1>
        <p className="row wrap muted">
          {user.email} {user.admin && <span className="badge">administrator</span>}
          {user.sso && <span className="badge">single sign-on</span>}
        </p>
        <GithubOAuthResult />
        <NameForm user={user} />
        <OwnGroups groups={user.groups} />
        <ApiTokens />
        <ProviderKeys />
        <GitTokens />
        {canSetPassword && <PasswordForm user={user} />}
        <OwnSessions />
        <Quotas />
      </div>
    </Page>
  )
}

function NameForm({ user }: { user: Schemas['Account'] }): ReactNode {
  const save = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(api.PATCH('/api/v1/account', { body: { name: String(form.get('name')) } })),
    onSuccess: () => invalidate('session'),
  })

  return (
    <form className="card stack padded" onSubmit={(event) => save.mutate(takeFormData(event))}>
      <div className="inline-form">
        <Field
          label="Your name"
          name="name"
          autoComplete="name"
          defaultValue={user.name ?? ''}
          onChange={save.reset}
        />
        <button className="button" disabled={save.isPending}>
          Save name
        </button>
      </div>
      <p className="muted small-text">
        The apps that you sign in to can show it.
        {user.sso && ' A name from the identity provider replaces it at your next sign-in.'}
      </p>
      <ErrorNotice error={save.error} />
      {save.isSuccess && <p role="status">Your name is saved.</p>}
    </form>
  )
}

function OwnGroups({ groups }: { groups: string[] }): ReactNode {
  return (
    <>
      <h2>Groups</h2>
      {groups.length === 0 ? (
        <p className="muted">You are in no group.</p>
      ) : (
        <ul className="row wrap" aria-label="Your groups">
          {groups.map((name) => (
            <li key={name} className="card group-name">
              {name}
            </li>
          ))}
        </ul>
      )}
    </>
  )
}

function Quotas(): ReactNode {
  // The route has a rate limit, so it is read once a visit.
  const quota = useQuery({
    queryKey: ['quota'],
    queryFn: () => unwrap(api.GET('/api/v1/quota')),
    refetchOnWindowFocus: false,
  })

  if (!quota.data) return <ErrorNotice error={quota.error} retry={() => void quota.refetch()} />

  return (
    <>
      <DailyQuota quota={quota.data} />
      {quota.data.storage && <StorageQuota storage={quota.data.storage} />}
    </>
  )
}

function StorageQuota({
  storage: { usedBytes, limitBytes },
}: {
  storage: Schemas['StorageUse']
}): ReactNode {
  return (
    <>
      <h2>Storage</h2>
      <p className="strong">
        {formatBytes(usedBytes)} of {formatBytes(limitBytes)} used
      </p>
      <ProgressBar used={usedBytes} of={limitBytes} />
      <p className="muted">
        {usedBytes >= limitBytes
          ? 'No run can start for you or in your projects. Delete projects or runs, or ask an administrator for more room.'
          : 'Your projects count, with their versions, builds, logs, images and app data, and so do your mirrored runs.'}
      </p>
    </>
  )
}

function DailyQuota({
  quota: { limit, remaining, held, resetsAt },
}: {
  quota: Schemas['Quota']
}): ReactNode {
  if (limit == null) return null
  return (
    <>
      <h2>Daily quota</h2>
      <p className="strong">
        {remaining} of {pluralize(limit, 'run')} left today{held > 0 && `, with ${held} under way`}
      </p>
      <p className="muted">
        Only runs that succeed use it up. It starts again on {formatDateTime(resetsAt)}.
      </p>
    </>
  )
}

function PasswordForm({ user }: { user: Schemas['Account'] }): ReactNode {
  const change = useMutation({
    mutationFn(form: FormData) {
      const current = user.hasPassword ? String(form.get('current')) : undefined
      return unwrap(
        api.POST('/api/v1/account/password', {
          body: { current, password: String(form.get('password')) },
        }),
      )
    },
    onSuccess(session) {
      queryClient.setQueryData(['session'], session)
      return invalidate('sessions')
    },
  })
  return (
    <>
      <h2>Password</h2>
      <p className="muted">A new one signs you out everywhere else. API tokens stay.</p>
      <form className="card stack padded" onSubmit={submitAndReset(change)}>
        {/* It tells a password manager whose password this is. */}
        <input hidden readOnly autoComplete="username" value={user.email} />
        {user.hasPassword && (
          <Field
            label="Current password"
            name="current"
            type="password"
            autoComplete="current-password"
            required
          />
        )}
        <Field
          label="New password, of 10 characters or more"
          name="password"
          type="password"
          autoComplete="new-password"
          minLength={10}
          required
        />
        <ErrorNotice error={change.error} />
        {change.isSuccess && <p role="status">Your new password is saved.</p>}
        <button className="button" disabled={change.isPending}>
          {user.hasPassword ? 'Change password' : 'Set a password'}
        </button>
      </form>
    </>
  )
}
