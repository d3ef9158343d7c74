// Loading and error states for the screens that an app's guest may see, which never mention the
// product.
import type { ReactNode } from 'react'
import { ApiError } from '../api/client'
import { ErrorNotice, Loading } from '../ui/States'

const MESSAGES = new Map([
  ['wrong_password', 'The email address or the password is wrong.'],
  ['forbidden', 'This app is not open to you. Ask its owner for an invitation.'],
  ['guests_forbidden', 'This app no longer takes guests.'],
  ['sign_up_closed', 'This app no longer takes new accounts. Ask its owner for an invitation.'],
  [
    'address_taken',
    'This address has an account or an invitation already. Sign in, or use the link that you were sent.',
  ],
  ['rate_limited', 'That was too many tries in a short time. Try again later.'],
  ['unreachable', 'The server cannot be reached. Check your connection and try again.'],
])

/** Rewords an API error, whose own text may name the product's commands and settings. */
export function unbranded(error: Error | null): Error | null {
  if (!(error instanceof ApiError)) return error

  const fallback = error.status === 400 ? error.message : 'Something went wrong. Try again.'
  return new Error(MESSAGES.get(error.code) ?? fallback)
}

export function UnbrandedError({ error }: { error: Error | null }): ReactNode {
  return <ErrorNotice error={unbranded(error)} />
}

/** Fills the window until it is known whether the visitor is a guest. */
export function UnbrandedLoading({
  query,
}: {
  query?: { error: Error | null; refetch: () => unknown }
}): ReactNode {
  return (
    <main className="centred">
      <Loading query={query && { error: unbranded(query.error), refetch: query.refetch }} />
    </main>
  )
}
