// Signing in at the identity provider or at GitHub: the buttons, and the ways in which it fails.
import type { ReactNode } from 'react'
import { useSearchParams } from 'wouter'
import type { Schemas } from '../api/client'
import { OUTCOME_PARAMS, saveHandoff } from '../api/handoff'

const GITHUB_FAILURES = new Map([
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

const SSO_FAILURES = new Map([
  ['expired', 'That sign-in took too long, or began in another browser. Try again.'],
  ['denied', 'The sign-in was cancelled, or your identity provider did not allow it.'],
  [
    'failed',
    'Your identity provider could not be reached, or did not confirm who you are. Try again, and tell an administrator if it goes on.',
  ],
  [
    'unverified',
    'Your identity provider has not verified your email address. Verify it there, or ask an administrator.',
  ],
  [
    'domain',
    'Addresses of that domain cannot sign in here. Use your work account, or ask an administrator.',
  ],
  [
    'taken',
    'Your email address belongs to an account that is linked to another identity. Ask an administrator.',
  ],
  ['disabled', 'Your account has been disabled. Ask an administrator.'],
])

/** Pages whose address holds a secret, and which are of no use once someone is signed in. */
const LINK_PAGES = ['/join', '/setup']

/** Returns why a sign-in at a provider failed, if the address says that one did. */
export function useProviderFailure(): string | undefined {
  const [search] = useSearchParams()
  return (
    SSO_FAILURES.get(search.get('sso') ?? '') ?? GITHUB_FAILURES.get(search.get('github') ?? '')
  )
}

/** Returns this page's path, query and fragment, without the outcome of an earlier sign-in. */
export function pageWithoutOutcome(): string {
  const url = new URL(location.href)
  for (const outcome of OUTCOME_PARAMS) url.searchParams.delete(outcome)
  return url.pathname + url.search + url.hash
}

/**
 * Returns the address that starts single sign-on, and comes back to this page. With
 * `switchAccount`, the provider asks who it is even if it remembers someone.
 */
export function ssoUrl(switchAccount = false): string {
  const next = LINK_PAGES.includes(location.pathname) ? '/' : pageWithoutOutcome()
  const query = new URLSearchParams({ next })
  if (switchAccount) query.set('switch', 'true')
  return `/api/v1/auth/oidc?${query}`
}

export function ProviderFailure(): ReactNode {
  const failure = useProviderFailure()
  return (
    failure && (
      <p className="notice bad" role="alert">
        {failure}
      </p>
    )
  )
}

interface Props {
  session: Pick<Schemas['Session'], 'sso' | 'github' | 'user'>
  /** Whether single sign-on is the screen's main action. */
  primary?: boolean
}

/** Offers each provider that the server has. A member who is offered them wants another account. */
export function ProviderButtons({ session: { sso, github, user }, primary }: Props): ReactNode {
  return (
    <>
      {sso && (
        <a
          href={ssoUrl(user != null)}
          className={primary ? 'button provider primary' : 'button provider'}
        >
          Sign in with {sso}
        </a>
      )}
      {github && (
        <a href="/api/v1/auth/github" className="button" onClick={saveHandoff}>
          Sign in with GitHub
        </a>
      )}
    </>
  )
}
