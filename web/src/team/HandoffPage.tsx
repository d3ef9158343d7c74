// The page on the way to an app that needs a member or a guest. It is the only screen that may be
// shown in the preview's frame.
import { type ReactNode, useEffect, useState } from 'react'
import { invalidate } from '../api/cache'
import type { Schemas } from '../api/client'
import { HANDOFF, type Handoff } from '../api/handoff'
import { useAppSignIn } from '../api/people'
import { AppSignInPage } from '../people/AppSignInPage'
import { ssoUrl, useProviderFailure } from '../people/Providers'
import { UnbrandedLoading } from '../people/Unbranded'
import { CardPage } from '../ui/Layout'
import { EmptyState } from '../ui/States'
import { SignInPage } from './SignInPage'

const IS_FRAMED = window.top !== window

interface Props {
  session: Schemas['Session']
  handoff: Handoff
}

/** Signs the visitor in if necessary, and continues to the app. */
export function HandoffPage({ session }: { session: Schemas['Session'] }): ReactNode {
  const [hasSignedIn, setHasSignedIn] = useState(false)
  const hasFailed = useProviderFailure() !== undefined

  // A member whose try at another account has just failed stays, to be told why.
  const [cameSignedIn] = useState(session.user != null)
  const mustStay = HANDOFF?.refused || (hasFailed && cameSignedIn)
  const mayContinue = hasSignedIn || (session.user != null && !mustStay)

  useEffect(() => {
    if (mayContinue && HANDOFF) location.replace(HANDOFF.continueUrl)
  }, [mayContinue])

  if (!HANDOFF) {
    return (
      <CardPage title="This link is incomplete" unbranded>
        <p className="muted">Open the app by its own address.</p>
      </CardPage>
    )
  }

  if (mayContinue) return <UnbrandedLoading />
  if (!IS_FRAMED) {
    return <Entrance session={session} handoff={HANDOFF} onSignedIn={() => setHasSignedIn(true)} />
  }

  if (HANDOFF.refused && session.user) {
    return (
      <CardPage title="This app is private">
        <Refusal session={session} handoff={HANDOFF} />
      </CardPage>
    )
  }

  return (
    <main className="centred">
      <MembersOnly />
    </main>
  )
}

/** Shows the refusal or the sign-in form, under the app's own name if it has guests. */
function Entrance({ session, handoff, onSignedIn }: Props & { onSignedIn: () => void }): ReactNode {
  const query = useAppSignIn(handoff.url)
  const [isSwitching, setIsSwitching] = useState(false)
  const app = query.data
  if (app === undefined) return <UnbrandedLoading query={query} />

  if (handoff.refused && !isSwitching) {
    // A guest is also refused by an app that has stopped taking any, and so has no name to show.
    const isGuest = session.user == null
    return (
      <CardPage title={app?.name ?? 'This app is private'} unbranded={app !== null || isGuest}>
        <Refusal session={session} handoff={handoff} />
        {session.user?.sso && (
          <a href={ssoUrl()} className="button">
            Sign in again, to update your groups
          </a>
        )}
        <button type="button" className="button" onClick={() => setIsSwitching(true)}>
          Sign in as someone else
        </button>
      </CardPage>
    )
  }

  if (!app) return <SignInPage session={session} opening={handoff.host} onSignedIn={onSignedIn} />
  return <AppSignInPage session={session} app={app} url={handoff.url} onSignedIn={onSignedIn} />
}

function Refusal({ session: { user }, handoff }: Props): ReactNode {
  return (
    <>
      <p className="muted">
        You are signed in{user && ` as ${user.email}`}, but {handoff.host} is not open to you. Ask
        its owner for access.
      </p>
      <a href={handoff.continueUrl} className="button">
        Try again
      </a>
    </>
  )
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
