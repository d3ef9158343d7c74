// The ways to let this server use a git server in a member's name: GitHub's OAuth, or a token.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useEffect, useState } from 'react'
import { useSearchParams } from 'wouter'
import { authorizeGithub, type Credentials, saveGitToken } from '../../api/git'
import { optionalField, submitAndReset } from '../../lib/forms'
import { Collapsible, Field } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'

const OAUTH_ERRORS = new Map([
  ['expired', 'Connecting GitHub took too long, or began in another browser. Try again.'],
  ['denied', 'You did not allow the connection at GitHub.'],
  [
    'failed',
    'GitHub did not confirm the connection. Try again, and tell an administrator if it goes on.',
  ],
])

/**
 * Shows the result that GitHub's callback put in the address, and removes it from there so that a
 * reload does not repeat it.
 */
export function GithubOAuthResult(): ReactNode {
  const [search, setSearch] = useSearchParams()
  const [result] = useState(search.get('github'))
  const present = search.has('github')
  useEffect(() => {
    if (present) setSearch({}, { replace: true })
  }, [present, setSearch])

  const error = OAUTH_ERRORS.get(result ?? '')
  if (!error && result !== 'connected') return null

  return (
    <p className={error ? 'notice bad' : 'notice good'} role={error ? 'alert' : 'status'}>
      {error ?? 'GitHub is connected.'}
    </p>
  )
}

/** Connects a GitHub account by OAuth if the server supports it, or else with a token. */
export function GithubAccess({
  credentials: { oauth },
  project,
}: {
  credentials: Credentials
  project?: string
}): ReactNode {
  const authorize = useMutation({ mutationFn: () => authorizeGithub(project) })
  if (!oauth) return <GitTokenForm server="github" />

  return (
    <>
      <div className="row">
        <button
          type="button"
          className="button"
          disabled={authorize.isPending}
          onClick={() => authorize.mutate()}
        >
          Connect GitHub
        </button>
      </div>
      <ErrorNotice error={authorize.error} />
      <Collapsible className="aside" summary="Use a token instead">
        <GitTokenForm server="github" />
      </Collapsible>
    </>
  )
}

/** Saves a token for GitHub or another git server. `origin` prefills the other server's address. */
export function GitTokenForm({
  server,
  origin,
}: {
  server: 'github' | 'other'
  origin?: string
}): ReactNode {
  const github = server === 'github'
  const save = useMutation({
    mutationFn: (form: FormData) =>
      saveGitToken({
        url: optionalField(form, 'url'),
        username: optionalField(form, 'username'),
        token: String(form.get('token')),
      }),
  })

  return (
    <form className="stack" onSubmit={submitAndReset(save)}>
      {!github && (
        <>
          <Field
            label="Git server"
            name="url"
            type="url"
            placeholder="https://gitlab.com"
            defaultValue={origin}
            required
          />
          <Field
            label="User name, if the server wants one"
            name="username"
            autoComplete="off"
            autoCapitalize="off"
          />
        </>
      )}
      <div className="inline-form">
        <Field
          label={github ? 'GitHub token' : 'Access token'}
          name="token"
          type="password"
          autoComplete="off"
          required
        />
        <button className="button" disabled={save.isPending}>
          Save token
        </button>
      </div>
      {github && (
        <p className="muted small-text">
          A personal access token with the repo and workflow scopes. It is tried at GitHub before it
          is kept.
        </p>
      )}
      <ErrorNotice error={save.error} />
      {save.isSuccess && <p role="status">The token is saved.</p>}
    </form>
  )
}
