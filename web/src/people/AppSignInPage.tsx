// The sign-in page of an app that has guests. It bears the app's name, and not the product's.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { queryClient } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { optionalField, takeFormData } from '../lib/forms'
import { CardPage } from '../ui/Layout'
import {
  EmailField,
  NameField,
  NewPasswordField,
  PasswordField,
  readCredentials,
} from './accountFields'
import { ProviderButtons, ProviderFailure } from './Providers'
import { ResetRequest } from './ResetRequest'
import { UnbrandedError } from './Unbranded'

interface FormProps {
  session: Schemas['Session']
  /** The address of the app's page that the visitor is on the way to. */
  url: string
  onSignedIn: () => void
}

/** Lets a guest or a member sign in or reset their password, and a stranger register. */
export function AppSignInPage({
  app,
  ...form
}: FormProps & { app: Schemas['AppSignIn'] }): ReactNode {
  const [view, setView] = useState<'sign-in' | 'register' | 'reset'>('sign-in')

  if (view === 'sign-in') {
    return (
      <CardPage title={app.name} unbranded>
        <SignInForm {...form} />
        <ProviderButtons session={form.session} />
        <div className="other-ways">
          <button type="button" className="link" onClick={() => setView('reset')}>
            Forgot your password?
          </button>
          {app.signUp && (
            <button type="button" className="link" onClick={() => setView('register')}>
              Create an account
            </button>
          )}
        </div>
      </CardPage>
    )
  }

  return (
    <CardPage title={app.name} unbranded>
      {view === 'register' && <RegistrationForm {...form} />}
      {view === 'reset' && form.session.mail && <ResetRequest app={form.url} />}
      {view === 'reset' && !form.session.mail && (
        <p className="muted" role="status">
          Ask whoever invited you, or the app’s owner, for a link to set a new password.
        </p>
      )}
      <div className="other-ways">
        <button type="button" className="link" onClick={() => setView('sign-in')}>
          Back to sign-in
        </button>
      </div>
    </CardPage>
  )
}

function SignInForm({ url, onSignedIn }: FormProps): ReactNode {
  const signIn = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(api.POST('/api/v1/session', { body: { ...readCredentials(form), app: url } })),
    onSuccess(session) {
      // This tells the browser's other tabs. A guest's sign-in leaves their member as it was.
      if (session.user) queryClient.setQueryData(['session'], session)
      onSignedIn()
    },
  })

  return (
    <form className="stack" onSubmit={(event) => signIn.mutate(takeFormData(event))}>
      <p className="muted">
        Sign in to open <span className="strong">{new URL(url).host}</span>
      </p>
      {signIn.isIdle && <ProviderFailure />}
      <EmailField />
      <PasswordField />
      <UnbrandedError error={signIn.error} />
      <button className="button primary" disabled={signIn.isPending}>
        Sign in
      </button>
    </form>
  )
}

function RegistrationForm({ session, url, onSignedIn }: FormProps): ReactNode {
  const register = useMutation({
    mutationFn(form: FormData) {
      const { email, password } = readCredentials(form)
      const name = optionalField(form, 'name')
      const body = { app: url, email, name, password: session.mail ? undefined : password }
      return unwrap(api.POST('/api/v1/guests', { body }))
    },
    onSuccess({ mailed }) {
      if (!mailed) onSignedIn()
    },
  })

  if (register.data?.mailed) {
    return (
      <p className="notice good" role="status">
        Check your mail. A link to go on is on its way to {String(register.variables.get('email'))}.
      </p>
    )
  }

  return (
    <form className="stack" onSubmit={(event) => register.mutate(takeFormData(event))}>
      <p className="muted">
        Create an account.{session.mail && ' You will be mailed a link to choose your password.'}
      </p>
      <EmailField />
      <NameField />
      {!session.mail && <NewPasswordField />}
      <UnbrandedError error={register.error} />
      <button className="button primary" disabled={register.isPending}>
        Create account
      </button>
    </form>
  )
}
