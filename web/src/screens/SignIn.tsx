// Signing in and, from the link that the server prints, making the first administrator.
import { useMutation } from '@tanstack/react-query'
import type { FormEvent, ReactNode } from 'react'
import { useLocation, useSearchParams } from 'wouter'
import { api, must, type Schemas } from '../api/client'
import { keepHandoff } from '../api/handoff'
import { queries, trouble } from '../api/queries'
import { Field } from '../ui/controls'
import { submitted } from '../ui/forms'
import { Entrance } from '../ui/Frame'
import { Failure } from '../ui/States'

const GITHUB_REFUSALS = new Map([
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

export function SignIn({ session: { needsSetup, github }, opening }: Props): ReactNode {
  const [search, setSearch] = useSearchParams()
  const refusal = GITHUB_REFUSALS.get(search.get('github') ?? '')
  // The token is in the fragment, which no server or proxy logs.
  const token = useLocation()[0] === '/setup' ? location.hash.slice(1) : ''
  const settingUp = needsSetup && token !== ''
  const enter = useMutation({
    mutationFn: (body: { email: string; password: string }) =>
      must(
        settingUp
          ? api.POST('/api/v1/setup', { body: { ...body, token } })
          : api.POST('/api/v1/session', { body }),
      ),
    onSuccess: (session) => {
      if (refusal && !opening) setSearch({}, { replace: true })
      queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
      queries.setQueryData(['session'], session)
    },
  })

  function submit(event: FormEvent<HTMLFormElement>): void {
    const form = submitted(event)
    enter.mutate({ email: String(form.get('email')), password: String(form.get('password')) })
  }

  return (
    <Entrance title={settingUp ? 'Welcome to appkiln' : 'Sign in'}>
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
        {trouble.get('signedOut') && (
          <p className="muted">Your session has ended. Sign in to go on where you were.</p>
        )}
        {refusal && enter.isIdle && (
          <p className="notice bad" role="alert">
            {refusal}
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
        <Failure error={enter.error} />
        <button className="button primary" disabled={enter.isPending}>
          {settingUp ? 'Create account' : 'Sign in'}
        </button>
      </form>
      {github && !settingUp && <GithubButton />}
    </Entrance>
  )
}

export function GithubButton(): ReactNode {
  return (
    <a href="/api/v1/auth/github" className="button" onClick={keepHandoff}>
      Sign in with GitHub
    </a>
  )
}
