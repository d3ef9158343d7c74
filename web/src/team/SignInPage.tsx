// The sign-in page.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { useLocation } from 'wouter'
import { connectionProblems, queryClient } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { takeFormData } from '../lib/forms'
import {
  EmailField,
  NewPasswordField,
  PasswordField,
  readCredentials,
} from '../people/accountFields'
import {
  pageWithoutOutcome,
  ProviderButtons,
  ProviderFailure,
  useProviderFailure,
} from '../people/Providers'
import { ResetRequest } from '../people/ResetRequest'
import { CardPage } from '../ui/Layout'
import { ErrorNotice } from '../ui/States'

interface Props {
  session: Schemas['Session']
  /** The host of the app that the visitor is on the way to. */
  opening?: string
  onSignedIn?: () => void
}

/**
 * Signs a member in. With the setup link that the server prints, it creates the first
 * administrator.
 */
export function SignInPage({ session, opening, onSignedIn }: Props): ReactNode {
  const { needsSetup, passwords, mail, github } = session
  const [path, navigate] = useLocation()
  const failure = useProviderFailure()
  const [resetting, setResetting] = useState(false)

  // The token is in the fragment, which no server or proxy logs.
  const token = path === '/setup' ? location.hash.slice(1) : ''
  const settingUp = needsSetup && token !== ''
  const signIn = useMutation({
    mutationFn: (body: { email: string; password: string }) =>
      unwrap(
        settingUp
          ? api.POST('/api/v1/setup', { body: { ...body, token } })
          : api.POST('/api/v1/session', { body }),
      ),
    onSuccess: (started) => {
      if (failure && !opening) navigate(pageWithoutOutcome(), { replace: true })
      queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
      queryClient.setQueryData(['session'], started)
      onSignedIn?.()
    },
  })

  if (resetting) {
    return (
      <CardPage title="Reset your password">
        <ResetRequest />
        <div className="other-ways">
          <button type="button" className="link" onClick={() => setResetting(false)}>
            Back to sign-in
          </button>
        </div>
      </CardPage>
    )
  }

  return (
    <CardPage title={settingUp ? 'Welcome to appkiln' : 'Sign in'}>
      {settingUp && (
        <p className="muted">
          {passwords
            ? 'Make the administrator’s account.'
            : 'This server has no passwords. Whoever is in the administrators’ group at the identity provider becomes an administrator by signing in.'}
        </p>
      )}
      {opening && (
        <p className="muted">
          Sign in to open <span className="strong">{opening}</span>
        </p>
      )}
      {needsSetup && !settingUp && passwords && (
        <p className="muted">Is this server new? Open the link that it printed when it started.</p>
      )}
      {!needsSetup && token !== '' && (
        <p className="muted">This link has been used. Sign in with the account that it made.</p>
      )}
      {connectionProblems.get('signedOut') && (
        <p className="muted">Your session has ended. Sign in to go on where you were.</p>
      )}
      {signIn.isIdle && <ProviderFailure />}
      {passwords && (
        <form
          className="stack"
          onSubmit={(event) => signIn.mutate(readCredentials(takeFormData(event)))}
        >
          <EmailField />
          {settingUp ? <NewPasswordField /> : <PasswordField />}
          <ErrorNotice error={signIn.error} />
          <button className="button primary" disabled={signIn.isPending}>
            {settingUp ? 'Create account' : 'Sign in'}
          </button>
        </form>
      )}
      <ProviderButtons
        session={{ ...session, github: github && !settingUp }}
        primary={!passwords}
      />
      {passwords && mail && !settingUp && (
        <div className="other-ways">
          <button type="button" className="link" onClick={() => setResetting(true)}>
            Forgot your password?
          </button>
        </div>
      )}
    </CardPage>
  )
}
