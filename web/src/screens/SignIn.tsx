// Signing in and, from the link that the server prints, making the first administrator.
import { useMutation } from '@tanstack/react-query'
import type { FormEvent, ReactNode } from 'react'
import { useLocation } from 'wouter'
import { api, must } from '../api/client'
import { queries, trouble } from '../api/queries'
import { Field } from '../ui/controls'
import { useTitle } from '../ui/hooks'
import { Failure } from '../ui/States'

export function SignIn({ needsSetup }: { needsSetup: boolean }): ReactNode {
  // The token is in the fragment, which no server or proxy logs.
  const token = useLocation()[0] === '/setup' ? location.hash.slice(1) : ''
  const settingUp = needsSetup && token !== ''
  const title = settingUp ? 'Welcome to appkiln' : 'Sign in'
  useTitle(title)
  const enter = useMutation({
    mutationFn: (body: { email: string; password: string }) =>
      must(settingUp ? api.POST('/api/v1/setup', { body: { ...body, token } }) : api.POST('/api/v1/session', { body })),
    onSuccess: (session) => {
      queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
      queries.setQueryData(['session'], session)
    },
  })

  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault()
    const form = new FormData(event.currentTarget)
    enter.mutate({ email: String(form.get('email')), password: String(form.get('password')) })
  }

  return (
    <main className="centred">
      <form className="card stack entrance" onSubmit={submit}>
        <img src="/icon.svg" alt="" width={40} height={40} />
        <h1>{title}</h1>
        {settingUp && <p className="muted">Make the administrator’s account.</p>}
        {needsSetup && !settingUp && (
          <p className="muted">Is this server new? Open the link that it printed when it started.</p>
        )}
        {!needsSetup && token !== '' && (
          <p className="muted">This link has been used. Sign in with the account that it made.</p>
        )}
        {trouble.get('signedOut') && <p className="muted">Your session has ended. Sign in to go on where you were.</p>}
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
    </main>
  )
}
