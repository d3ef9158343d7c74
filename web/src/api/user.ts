// Who is using this tab. All tabs of a browser share one cookie, so they tell each other when its user changes.
import type { Schemas } from './client'
import { IS_GUEST } from './guest'
import { IS_HANDOFF } from './handoff'
import { queries, refresh } from './queries'

/** The key in localStorage whose changes the other tabs hear. */
const SIGNED_IN = 'signedIn'

let lastUser: string | undefined
const listeners = new Set<() => void>()

/** The email address of whoever last signed in to this tab. It stays when their session ends, and a guest has none. */
export function tabUser(): string | undefined {
  return lastUser
}

export function onUserChange(listener: () => void): void {
  listeners.add(listener)
}

function tellOtherTabs(user: string | undefined): void {
  try {
    localStorage.setItem(SIGNED_IN, user ?? '')
  } catch {
    // The storage is full. Removing the key takes no room, and is heard as well.
    localStorage.removeItem(SIGNED_IN)
  }
}

function noteSession(): void {
  const user = queries.getQueryData<Schemas['Session']>(['session'])?.user?.email
  tellOtherTabs(user)
  if (user === undefined || user === lastUser) return

  const hadAnotherUser = lastUser !== undefined
  lastUser = user
  listeners.forEach((listener) => listener())
  if (hadAnotherUser)
    void queries.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
}

if (!IS_GUEST) {
  queries.getQueryCache().subscribe((event) => {
    if (
      event.type === 'updated' &&
      event.action.type === 'success' &&
      event.query.queryKey[0] === 'session'
    )
      noteSession()
  })
}

// The page that leads on to an app shows nothing of a user's, and looks at the session only when it is visible.
if (!IS_GUEST && !IS_HANDOFF) {
  addEventListener('storage', ({ key }) => {
    if (key === SIGNED_IN) void refresh('session')
  })
  // A page that comes back from the browser's back-and-forward cache has heard nothing meanwhile.
  addEventListener('pageshow', ({ persisted }) => {
    if (persisted) void refresh('session')
  })
}
