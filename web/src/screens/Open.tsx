// On the way to an app that needs a member: signs in if it must, and goes on. It alone may be in the preview's frame.
import { type ReactNode, useEffect } from 'react'
import type { Schemas } from '../api/client'
import { HANDOFF } from '../api/handoff'
import { refresh } from '../api/queries'
import { Entrance } from '../ui/Frame'
import { Empty, Pending } from '../ui/States'
import { SignIn } from './SignIn'

export function Open({ session }: { session: Schemas['Session'] }): ReactNode {
  const signedIn = session.user != null
  useEffect(() => {
    if (signedIn && HANDOFF && !HANDOFF.refused) location.replace(HANDOFF.onward)
  }, [signedIn])

  if (!HANDOFF) {
    return (
      <Entrance title="This link is incomplete">
        <p className="muted">Open the app by its own address.</p>
      </Entrance>
    )
  }
  if (session.user && HANDOFF.refused) {
    return (
      <Entrance title="This app is private">
        <p className="muted">
          Only those who can see its project can open {HANDOFF.host}. You are signed in as{' '}
          {session.user.email}. Ask its owner to share it.
        </p>
      </Entrance>
    )
  }
  if (!signedIn && window.top === window) return <SignIn session={session} opening={HANDOFF.host} />
  return <main className="centred">{signedIn ? <Pending /> : <MembersOnly />}</main>
}

/** No password is asked for in the frame, where an app could draw the same form. */
function MembersOnly(): ReactNode {
  useEffect(() => {
    const look = (): void => void (document.hidden || refresh('session'))
    document.addEventListener('visibilitychange', look)
    return () => document.removeEventListener('visibilitychange', look)
  }, [])
  return (
    <Empty title="This app is for members">
      <p>If you have an account on this server, sign in and come back to this tab.</p>
      <a href="/" target="_blank" className="button">
        Sign in, in a new tab
      </a>
    </Empty>
  )
}
