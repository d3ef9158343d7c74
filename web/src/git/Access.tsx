// The ways to let this server use a git server in a member's name: GitHub's OAuth, or a token.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useEffect, useState } from 'react'
import { useSearchParams } from 'wouter'
import { authorizeGithub, type Credentials, saveToken } from '../api/git'
import { Field, Folded } from '../ui/controls'
import { optional, sendAndClear } from '../ui/forms'
import { Failure } from '../ui/States'

const REFUSALS = new Map([
  ['expired', 'Connecting GitHub took too long, or began in another browser. Try again.'],
  ['denied', 'You did not allow the connection at GitHub.'],
  [
    'failed',
    'GitHub did not confirm the connection. Try again, and tell an administrator if it goes on.',
  ],
])

/** What GitHub's callback put in the address. It is taken out again, so that a reload does not repeat it. */
export function GithubAnswer(): ReactNode {
  const [search, setSearch] = useSearchParams()
  const [answer] = useState(search.get('github'))
  const present = search.has('github')
  useEffect(() => {
    if (present) setSearch({}, { replace: true })
  }, [present, setSearch])
  const refusal = REFUSALS.get(answer ?? '')
  if (!refusal && answer !== 'connected') return null
  return (
    <p className={refusal ? 'notice bad' : 'notice good'} role={refusal ? 'alert' : 'status'}>
      {refusal ?? 'GitHub is connected.'}
    </p>
  )
}

export function GithubAccess({
  credentials: { oauth },
  project,
}: {
  credentials: Credentials
  project?: string
}): ReactNode {
  const authorize = useMutation({ mutationFn: () => authorizeGithub(project) })
  if (!oauth) return <TokenForm server="github" />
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
      <Failure error={authorize.error} />
      <Folded className="aside" summary="Use a token instead">
        <TokenForm server="github" />
      </Folded>
    </>
  )
}

/** `origin` fills in the other server's address. */
export function TokenForm({
  server,
  origin,
}: {
  server: 'github' | 'other'
  origin?: string
}): ReactNode {
  const github = server === 'github'
  const save = useMutation({
    mutationFn: (form: FormData) =>
      saveToken({
        url: optional(form, 'url'),
        username: optional(form, 'username'),
        token: String(form.get('token')),
      }),
  })
  return (
    <form className="stack" onSubmit={sendAndClear(save)}>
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
          A personal access token with the repo scope. It is tried at GitHub before it is kept.
        </p>
      )}
      <Failure error={save.error} />
      {save.isSuccess && <p role="status">The token is saved.</p>}
    </form>
  )
}
