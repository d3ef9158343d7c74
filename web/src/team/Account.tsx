// What is a member's own: the quotas, provider keys, git and API tokens and the password.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, must, type Schemas } from '../api/client'
import { queries } from '../api/queries'
import { GithubAnswer } from '../git/Access'
import { GitTokens } from '../git/GitTokens'
import { Bar } from '../money/Figures'
import { Field } from '../ui/controls'
import { count, moment, size } from '../ui/format'
import { sendAndClear } from '../ui/forms'
import { Page } from '../ui/Frame'
import { Failure } from '../ui/States'
import { Keys } from './Keys'
import { Tokens } from './Tokens'

export function Account({ user }: { user: Schemas['Account'] }): ReactNode {
  return (
    <Page title="Account">
      <div className="stack slim">
        <h1>Account</h1>
        <p className="row wrap muted">
          {user.email} {user.admin && <span className="badge">administrator</span>}
        </p>
        <GithubAnswer />
        <Tokens />
        <Keys />
        <GitTokens />
        <Password user={user} />
        <Quotas />
      </div>
    </Page>
  )
}

function Quotas(): ReactNode {
  // The route has a rate limit, so it is read once a visit.
  const quota = useQuery({
    queryKey: ['quota'],
    queryFn: () => must(api.GET('/api/v1/quota')),
    refetchOnWindowFocus: false,
  })
  if (!quota.data) return <Failure error={quota.error} retry={() => void quota.refetch()} />
  return (
    <>
      <Daily quota={quota.data} />
      {quota.data.storage && <Storage storage={quota.data.storage} />}
    </>
  )
}

function Storage({
  storage: { usedBytes, limitBytes },
}: {
  storage: Schemas['StorageUse']
}): ReactNode {
  return (
    <>
      <h2>Storage</h2>
      <p className="strong">
        {size(usedBytes)} of {size(limitBytes)} used
      </p>
      <Bar used={usedBytes} of={limitBytes} />
      <p className="muted">
        {usedBytes >= limitBytes
          ? 'No run can start for you or in your projects. Delete projects or runs, or ask an administrator for more room.'
          : 'Your projects count, with their versions, builds, logs, images and app data, and so do your mirrored runs.'}
      </p>
    </>
  )
}

function Daily({
  quota: { limit, remaining, held, resetsAt },
}: {
  quota: Schemas['Quota']
}): ReactNode {
  if (limit == null) return null
  return (
    <>
      <h2>Daily quota</h2>
      <p className="strong">
        {remaining} of {count(limit, 'run')} left today{held > 0 && `, with ${held} under way`}
      </p>
      <p className="muted">
        Only runs that succeed use it up. It starts again on {moment(resetsAt)}.
      </p>
    </>
  )
}

function Password({ user }: { user: Schemas['Account'] }): ReactNode {
  const change = useMutation({
    mutationFn(form: FormData) {
      const current = user.hasPassword ? String(form.get('current')) : undefined
      return must(
        api.POST('/api/v1/account/password', {
          body: { current, password: String(form.get('password')) },
        }),
      )
    },
    onSuccess: (session) => queries.setQueryData(['session'], session),
  })
  return (
    <>
      <h2>Password</h2>
      <p className="muted">A new one signs you out everywhere else. API tokens stay.</p>
      <form className="card stack padded" onSubmit={sendAndClear(change)}>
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
        <Failure error={change.error} />
        {change.isSuccess && <p role="status">Your new password is saved.</p>}
        <button className="button" disabled={change.isPending}>
          {user.hasPassword ? 'Change password' : 'Set a password'}
        </button>
      </form>
    </>
  )
}
