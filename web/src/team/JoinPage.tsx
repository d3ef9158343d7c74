// The page that a member's or a guest's invitation or password reset link leads to.
import { useMutation, useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useLocationProperty } from 'wouter/use-browser-location'
import { api, hasErrorCode, type Schemas, unwrap } from '../api/client'
import { optionalField, takeFormData } from '../lib/forms'
import { NameField, NewPasswordField } from '../people/accountFields'
import { ProviderButtons } from '../people/Providers'
import { unbranded, UnbrandedLoading } from '../people/Unbranded'
import { Field } from '../ui/controls'
import { CardPage } from '../ui/Layout'
import { ErrorNotice } from '../ui/States'

/** Sets a password with the token in the address, whoever is signed in. */
export function JoinPage({ session }: { session: Schemas['Session'] }): ReactNode {
  const token = useLocationProperty(() => location.hash.slice(1))
  return <JoinWithToken key={token} token={token} session={session} />
}

function JoinWithToken({
  token,
  session,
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
    mutationFn(form: FormData) {
      const password = String(form.get('password'))
      const body = { token, password, name: optionalField(form, 'name') }
      return unwrap(api.POST('/api/v1/join', { body }))
    },
    onSuccess({ guestOf }) {
      // Loading the page anew drops whatever the tab held of another user.
      if (!guestOf) location.replace('/')
      else if (guestOf.url) location.replace(guestOf.url)
    },
  })

  if (hasErrorCode(invitation.error, 'dead_link') || hasErrorCode(join.error, 'dead_link')) {
    return <DeadLink isSignedIn={session.user != null} />
  }
  if (!invitation.data) return <UnbrandedLoading query={invitation} />

  const { email, reset, app } = invitation.data
  const form = (
    <form className="stack" onSubmit={(event) => join.mutate(takeFormData(event))}>
      <Field label="Email" type="email" autoComplete="username" readOnly value={email} />
      {!reset && <NameField />}
      <NewPasswordField autoFocus />
      <ErrorNotice error={app ? unbranded(join.error) : join.error} />
      <button className="button primary" disabled={join.isPending || join.isSuccess}>
        {reset ? 'Set password' : 'Create account'}
      </button>
    </form>
  )

  if (!app) return <MemberJoin session={session} invitation={invitation.data} form={form} />

  if (join.data && !join.data.guestOf?.url) {
    return (
      <CardPage title={app.name} unbranded>
        <p className="muted" role="status">
          Your password is set, but the app is not open yet. Ask whoever invited you for its
          address.
        </p>
      </CardPage>
    )
  }

  return (
    <CardPage title={app.name} unbranded>
      <p className="muted">
        {reset ? 'Choose a new password.' : 'Choose a password to create your account.'}
      </p>
      {form}
    </CardPage>
  )
}

interface MemberJoinProps {
  session: Schemas['Session']
  invitation: Schemas['Invitation']
  form: ReactNode
}

function MemberJoin({ session, invitation, form }: MemberJoinProps): ReactNode {
  const { user, passwords } = session
  const { email, admin, reset } = invitation

  function introduction(): string {
    if (!passwords) return `This server has no passwords. Use single sign-on as ${email}.`
    if (reset) return 'Choose a new password.'
    return `You are invited as ${admin ? 'an administrator' : 'a member'}.`
  }

  return (
    <CardPage title={reset && passwords ? 'Set a new password' : 'Join appkiln'}>
      <p className="muted">
        {introduction()}{' '}
        {user && user.email !== email && `Going on signs ${user.email} out of this browser.`}
      </p>
      {passwords && form}
      {!(reset && passwords) && <ProviderButtons session={session} primary={!passwords} />}
    </CardPage>
  )
}

/** Nothing tells whose link it was, so only a member is shown a way into the product. */
function DeadLink({ isSignedIn }: { isSignedIn: boolean }): ReactNode {
  return (
    <CardPage title="This link no longer works" unbranded>
      <p className="muted">
        It has been used, revoked or replaced, or is too old. If you have set a password, sign in as
        usual. Otherwise ask whoever sent it for a new one.
      </p>
      {isSignedIn && (
        <Link href="/" className="button">
          Go to your projects
        </Link>
      )}
    </CardPage>
  )
}
