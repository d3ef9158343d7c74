// The page that an invitation or a password reset link leads to.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useLocationProperty } from 'wouter/use-browser-location'
import { api, hasErrorCode, type Schemas, unwrap } from '../api/client'
import { takeFormData } from '../lib/forms'
import { Field } from '../ui/controls'
import { CardPage } from '../ui/Layout'
import { ErrorNotice, Loading } from '../ui/States'
import { GithubSignInButton } from './SignInPage'

/** Sets a password with the token in the address, whoever is signed in. */
export function JoinPage({ session }: { session: Schemas['Session'] }): ReactNode {
  const token = useLocationProperty(() => location.hash.slice(1))
  return <JoinForm key={token} token={token} session={session} />
}

function JoinForm({
  token,
  session: { user, github },
}: {
  token: string
  session: Schemas['Session']
}): ReactNode {
  const invitation = useQuery({
    queryKey: ['join', token],
    queryFn: () => unwrap(api.POST('/api/v1/join/check', { body: { token } })),
    staleTime: Infinity,
  })

  const join = useMutation({
    mutationFn: (password: string) =>
      unwrap(api.POST('/api/v1/join', { body: { token, password } })),
    // Loading the page anew drops whatever the tab held of another user.
    onSuccess: () => location.replace('/'),
  })

  if (hasErrorCode(invitation.error, 'dead_link') || hasErrorCode(join.error, 'dead_link')) {
    return (
      <CardPage title="This link no longer works">
        <p className="muted">
          It has been used, revoked or replaced, or is too old. Ask an administrator for a new one.
        </p>
        <Link href="/" className="button">
          {user ? 'Go to your projects' : 'Sign in'}
        </Link>
      </CardPage>
    )
  }

  if (!invitation.data) {
    return (
      <main className="centred">
        <Loading query={invitation} />
      </main>
    )
  }

  const { email, admin, reset } = invitation.data
  const role = admin ? 'an administrator' : 'a member'

  return (
    <CardPage title={reset ? 'Set a new password' : 'Join appkiln'}>
      <p className="muted">
        {reset ? 'An administrator has reset your password.' : `You are invited as ${role}.`}{' '}
        {user && user.email !== email && `Going on signs ${user.email} out of this browser.`}
      </p>
      <form
        className="stack"
        onSubmit={(event) => join.mutate(String(takeFormData(event).get('password')))}
      >
        <Field label="Email" type="email" autoComplete="username" readOnly value={email} />
        <Field
          label="Password, of 10 characters or more"
          name="password"
          type="password"
          autoComplete="new-password"
          minLength={10}
          required
          autoFocus
        />
        <ErrorNotice error={join.error} />
        <button className="button primary" disabled={join.isPending || join.isSuccess}>
          {reset ? 'Set password' : 'Create account'}
        </button>
      </form>
      {github && !reset && <GithubSignInButton />}
    </CardPage>
  )
}
