// The account page.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { queryClient } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { formatBytes, formatDateTime, pluralize } from '../lib/format'
import { submitAndReset } from '../lib/forms'
import { GithubOAuthResult } from '../projects/git/GitAccess'
import { GitTokens } from '../projects/git/GitTokens'
import { Field } from '../ui/controls'
import { ProgressBar } from '../ui/Figures'
import { Page } from '../ui/Layout'
import { ErrorNotice } from '../ui/States'
import { ApiTokens } from './ApiTokens'
import { ProviderKeys } from './ProviderKeys'

/** Shows a member's API tokens, provider keys, git tokens, password and quotas. */
export function AccountPage({ user }: { user: Schemas['Account'] }): ReactNode {
  return (
    <Page title="Account">
      <div className="stack slim">
        <h1>Account</h1>
        <p className="row wrap muted">
          {user.email} {user.admin && <span className="badge">administrator</span>}
        </p>
        <GithubOAuthResult />
        <ApiTokens />
        <ProviderKeys />
        <GitTokens />
        <PasswordForm user={user} />
        <Quotas />
      </div>
    </Page>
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
    onSuccess: (session) => queryClient.setQueryData(['session'], session),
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
