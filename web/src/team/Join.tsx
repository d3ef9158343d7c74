// Where an invitation or a reset link leads: setting a password, whoever is signed in.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useLocationProperty } from 'wouter/use-browser-location'
import { api, hasCode, must, type Schemas } from '../api/client'
import { GithubButton } from '../screens/SignIn'
import { Field } from '../ui/controls'
import { submitted } from '../ui/forms'
import { Entrance } from '../ui/Frame'
import { Failure, Pending } from '../ui/States'

export function Join({ session }: { session: Schemas['Session'] }): ReactNode {
  const token = useLocationProperty(() => location.hash.slice(1))
  return <Invited key={token} token={token} session={session} />
}

function Invited({
  token,
  session: { user, github },
}: {
  token: string
  session: Schemas['Session']
}): ReactNode {
  const invitation = useQuery({
    queryKey: ['join', token],
    queryFn: () => must(api.POST('/api/v1/join/check', { body: { token } })),
    staleTime: Infinity,
  })
  const join = useMutation({
    mutationFn: (password: string) => must(api.POST('/api/v1/join', { body: { token, password } })),
    // Loading the page anew drops whatever the tab held of another user.
    onSuccess: () => location.replace('/'),
  })
  if (hasCode(invitation.error, 'dead_link') || hasCode(join.error, 'dead_link')) {
    return (
      <Entrance title="This link no longer works">
        <p className="muted">
          It has been used, revoked or replaced, or is too old. Ask an administrator for a new one.
        </p>
        <Link href="/" className="button">
          {user ? 'Go to your projects' : 'Sign in'}
        </Link>
      </Entrance>
    )
  }
  if (!invitation.data) {
    return (
      <main className="centred">
        <Pending query={invitation} />
      </main>
    )
  }
  const { email, admin, reset } = invitation.data
  return (
    <Entrance title={reset ? 'Set a new password' : 'Join appkiln'}>
      <p className="muted">
        {reset
          ? 'An administrator has reset your password.'
          : `You are invited as ${admin ? 'an administrator' : 'a member'}.`}{' '}
        {user && user.email !== email && `Going on signs ${user.email} out of this browser.`}
      </p>
      <form
        className="stack"
        onSubmit={(event) => join.mutate(String(submitted(event).get('password')))}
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
        <Failure error={join.error} />
        <button className="button primary" disabled={join.isPending || join.isSuccess}>
          {reset ? 'Set password' : 'Create account'}
        </button>
      </form>
      {github && !reset && <GithubButton />}
    </Entrance>
  )
}
