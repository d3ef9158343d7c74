// The handoff at /open, which signs a member or a guest in to an app. It survives a sign-in at GitHub.

export interface Handoff {
  /**
   * For display only. Anyone can write the address, so the server decides where the browser goes.
   */
  host: string
  /** The page of the app, by which the API finds the app's guests. */
  url: string
  continueUrl: string
  /** The server has said that the app is not open to whoever is signed in. */
  refused: boolean
}

/** The query parameters that tell how the last try to sign in ended. The next try drops them. */
export const OUTCOME_PARAMS = ['github', 'sso', 'refused']

const HANDOFF_PATH = '/open'
const STORAGE_KEY = 'handoff'
/** How long a saved handoff is valid: as long as the server waits for GitHub's response. */
const MAX_AGE_MS = 600_000

/**
 * Returns to the saved handoff. GitHub's callback lands on the front page, with the reason if the
 * sign-in was refused.
 */
function restoreHandoff(): void {
  const [, time, search, hash] =
    /^(\d+) ([^#]*)(.*)$/.exec(sessionStorage.getItem(STORAGE_KEY) ?? '') ?? []
  sessionStorage.removeItem(STORAGE_KEY)
  if (!(Date.now() - Number(time) < MAX_AGE_MS)) return

  const query = new URLSearchParams(search)
  const githubError = new URLSearchParams(location.search).get('github')
  for (const outcome of OUTCOME_PARAMS) query.delete(outcome)
  if (githubError) query.set('github', githubError)
  history.replaceState(null, '', `${HANDOFF_PATH}?${query}${hash}`)
}

function parseHandoff(): Handoff | undefined {
  const query = new URLSearchParams(location.search)
  const url = query.get('url') ?? ''
  const state = query.get('state')
  const host = URL.canParse(url) && new URL(url).host
  if (!host || !state) return undefined

  const params = new URLSearchParams({ url, state, again: 'true' })
  const continueUrl = `/api/v1/handoff?${params}${location.hash}`
  return { host, url, continueUrl, refused: query.has('refused') }
}

if (location.pathname === '/') restoreHandoff()

/** Whether this page was loaded to open an app. */
export const IS_HANDOFF = location.pathname === HANDOFF_PATH
/** The app to open. Undefined on other pages, and if the link is incomplete. */
export const HANDOFF = IS_HANDOFF ? parseHandoff() : undefined

/** Saves the handoff before the browser leaves for GitHub. */
export function saveHandoff(): void {
  if (IS_HANDOFF) {
    sessionStorage.setItem(STORAGE_KEY, `${Date.now()} ${location.search}${location.hash}`)
  }
}
