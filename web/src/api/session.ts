// Tracks who is using this tab. All tabs of a browser share one cookie, so they tell each other
// when its user changes.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { IS_SHARE_LINK } from '../lib/shareLink'
import { invalidate, POLL_INTERVAL_MS, queryClient } from './cache'
import { api, type Schemas, unwrap } from './client'
import { IS_HANDOFF } from './handoff'

/** The localStorage key whose changes the other tabs listen for. */
const SIGNED_IN_KEY = 'signedIn'

let lastUser: string | undefined
const listeners = new Set<() => void>()

/**
 * Returns the email of whoever last signed in to this tab, even after their session has ended. A
 * share link's tab has none.
 */
export function tabUser(): string | undefined {
  return lastUser
}

/** Calls `listener` whenever a different user signs in to this tab. */
export function onUserChange(listener: () => void): void {
  listeners.add(listener)
}

function notifyOtherTabs(user: string | undefined): void {
  try {
    localStorage.setItem(SIGNED_IN_KEY, user ?? '')
  } catch {
    // The storage is full. Removing the key needs no room, and also fires a storage event.
    localStorage.removeItem(SIGNED_IN_KEY)
  }
}

function onSessionFetched(): void {
  const user = queryClient.getQueryData<Schemas['Session']>(['session'])?.user?.email
  notifyOtherTabs(user)
  if (user === undefined || user === lastUser) return

  const hadAnotherUser = lastUser !== undefined
  lastUser = user
  listeners.forEach((listener) => listener())
  if (hadAnotherUser) {
    void queryClient.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'session' })
  }
}

if (!IS_SHARE_LINK) {
  queryClient.getQueryCache().subscribe((event) => {
    const succeeded = event.type === 'updated' && event.action.type === 'success'
    if (succeeded && event.query.queryKey[0] === 'session') onSessionFetched()
  })
}

// The handoff page shows no user's data, and checks the session only while it is visible.
if (!IS_SHARE_LINK && !IS_HANDOFF) {
  addEventListener('storage', ({ key }) => {
    if (key === SIGNED_IN_KEY) void invalidate('session')
  })
  // A page that is restored from the back/forward cache has missed those events.
  addEventListener('pageshow', ({ persisted }) => {
    if (persisted) void invalidate('session')
  })
}

/** Queries who is signed in, or what the tab's share link opens. */
export function useSession(): UseQueryResult<Schemas['Session']> {
  return useQuery({
    queryKey: ['session'],
    queryFn: () => unwrap(api.GET('/api/v1/session')),
    staleTime: Infinity,
    // A shared screen may ask for nothing else, and must still notice that its link was revoked.
    refetchInterval: ({ state }) => (state.data?.shared ? 2 * POLL_INTERVAL_MS : false),
  })
}
