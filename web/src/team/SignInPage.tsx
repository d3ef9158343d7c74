// The sign-in page.
import { useMutation } from '@tanstack/react-query'
import type { FormEvent, ReactNode } from 'react'
import { useLocation, useSearchParams } from 'wouter'
import { connectionProblems, queryClient } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { saveHandoff } from '../api/handoff'
import { takeFormData } from '../lib/forms'
import { Field } from '../ui/controls'
import { CardPage } from '../ui/Layout'
import { ErrorNotice } from '../ui/States'

const GITHUB_ERRORS = new Map([
  ['expired', 'That sign-in with GitHub took too long, or began in another browser. Try again.'],
  ['denied', 'You did not allow the sign-in at GitHub.'],
  [
    'failed',
    'GitHub did not confirm who you are. Try again, and tell an administrator if it goes on.',
  ],
  [
    'uninvited',
    'That GitHub account has no access here. Ask an administrator to invite one of its verified email addresses.',
  ],
])

interface Props {
  session: Schemas['Session']
  /** The host of the app that the visitor is on the way to. */
  opening?: string
}

/**
 * Signs a user in. With the setup link that the server prints, it creates the first administrator.
 */
export function SignInPage({ session: { needsSetup, github }, opening }: Props): ReactNode {
  const [search, setSearch] = useSearchParams()
  const githubError = GITHUB_ERRORS.get(search.get('github') ?? '')

  // The token is in the fragment, which no server or proxy logs.
  const token = useLocation()[0] === '/setup' ? location.hash.slice(1) : ''
  const settingUp = needsSetup && token !== ''
  const signIn = useMutation({
    mutationFn: (body: { email: string; password: string }) =>
      unwrap(
        settingUp
          ? api.POST('/api/v1/setup', { body: { ...body, token } })
          : api.POST('/api/v1/session', { body }),
      ),
    onSuccess: (session) => {
      if (githubError && !opening) setSearch({}, { replace: true })
      queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
      queryClient.setQueryData(['session'], session)
    },
  })

  function submit(event: FormEvent<HTMLFormElement>): void {
    const form = takeFormData(event)
    signIn.mutate({ email: String(form.get('email')), password: String(form.get('password')) })
  }

  return (
    <CardPage title={settingUp ? 'Welcome to appkiln' : 'Sign in'}>
      <form className="stack" onSubmit={submit}>
        {settingUp && <p className="muted">Make the administrator’s account.</p>}
        {opening && (
          <p className="muted">
            Sign in to open <span className="strong">{opening}</span>
          </p>
        )}
        {needsSetup && !settingUp && (
          <p className="muted">
            Is this server new? Open the link that it printed when it started.
          </p>
        )}
        {!needsSetup && token !== '' && (
          <p className="muted">This link has been used. Sign in with the account that it made.</p>
        )}
        {connectionProblems.get('signedOut') && (
          <p className="muted">Your session has ended. Sign in to go on where you were.</p>
        )}
        {githubError && signIn.isIdle && (
          <p className="notice bad" role="alert">
            {githubError}
          </p>
        )}
        <Field label="Email" name="email" type="email" autoComplete="username" required autoFocus />
        <Field
          label={settingUp ? 'Password, of 10 characters or more' : 'Password'}
          name="password"
          type="password"
          autoComplete={settingUp ? 'new-password' : 'current-password'}
          minLength={settingUp ? 10 : undefined}
          required
        />
        <ErrorNotice error={signIn.error} />
        <button className="button primary" disabled={signIn.isPending}>
          {settingUp ? 'Create account' : 'Sign in'}
        </button>
      </form>
      {github && !settingUp && <GithubSignInButton />}
    </CardPage>
  )
}

/** Starts a sign-in with GitHub. */
export function GithubSignInButton(): ReactNode {
  return (
    <a href="/api/v1/auth/github" className="button" onClick={saveHandoff}>
      Sign in with GitHub
    </a>
  )
}
