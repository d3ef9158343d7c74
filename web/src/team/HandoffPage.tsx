// The page on the way to an app that needs a member. It is the only screen that may be shown in the
// preview's frame.
import { type ReactNode, useEffect } from 'react'
import { invalidate } from '../api/cache'
import type { Schemas } from '../api/client'
import { HANDOFF } from '../api/handoff'
import { CardPage } from '../ui/Layout'
import { EmptyState, Loading } from '../ui/States'
import { SignInPage } from './SignInPage'

/** Signs the visitor in if necessary, and continues to the app. */
export function HandoffPage({ session }: { session: Schemas['Session'] }): ReactNode {
  const signedIn = session.user != null
  useEffect(() => {
    if (signedIn && HANDOFF && !HANDOFF.refused) location.replace(HANDOFF.continueUrl)
  }, [signedIn])

  if (!HANDOFF) {
    return (
      <CardPage title="This link is incomplete">
        <p className="muted">Open the app by its own address.</p>
      </CardPage>
    )
  }

  if (session.user && HANDOFF.refused) {
    return (
      <CardPage title="This app is private">
        <p className="muted">
          Only those who can see its project can open {HANDOFF.host}. You are signed in as{' '}
          {session.user.email}. Ask its owner to share it.
        </p>
      </CardPage>
    )
  }

  if (!signedIn && window.top === window) {
    return <SignInPage session={session} opening={HANDOFF.host} />
  }

  return <main className="centred">{signedIn ? <Loading /> : <MembersOnly />}</main>
}

/**
 * Asks the visitor to sign in elsewhere. No password is asked for in the frame, where an app could
 * draw the same form.
 */
function MembersOnly(): ReactNode {
  useEffect(() => {
    function checkSession(): void {
      if (!document.hidden) void invalidate('session')
    }

    document.addEventListener('visibilitychange', checkSession)
    return () => document.removeEventListener('visibilitychange', checkSession)
  }, [])
  return (
    <EmptyState title="This app is for members">
      <p>If you have an account on this server, sign in and come back to this tab.</p>
      <a href="/" target="_blank" className="button">
        Sign in, in a new tab
      </a>
    </EmptyState>
  )
}
