// The handoff to an app that this page was loaded for, at /open, and its way back from a sign-in at GitHub.
export interface Handoff {
  /** Only to be shown. Anyone can write the address, so it is the server that decides where the browser goes. */
  host: string
  onward: string
  /** The server has said that the app is not open to whoever is signed in. */
  refused: boolean
}

const OPEN = '/open'
const KEPT = 'handoff'
/** As long as the server waits for GitHub's answer. */
const KEPT_MS = 600_000

/** GitHub's answer ends at the front page, with the reason if it was refused. */
function comeBack(): void {
  const [, time, search, hash] =
    /^(\d+) ([^#]*)(.*)$/.exec(sessionStorage.getItem(KEPT) ?? '') ?? []
  sessionStorage.removeItem(KEPT)
  if (!(Date.now() - Number(time) < KEPT_MS)) return
  const query = new URLSearchParams(search)
  const refusal = new URLSearchParams(location.search).get('github')
  query.delete('github')
  if (refusal) query.set('github', refusal)
  history.replaceState(null, '', `${OPEN}?${query}${hash}`)
}

function read(): Handoff | undefined {
  const query = new URLSearchParams(location.search)
  const [url, state] = [query.get('url') ?? '', query.get('state')]
  const host = URL.canParse(url) && new URL(url).host
  if (!host || !state) return undefined
  const onward = `/api/v1/handoff?${new URLSearchParams({ url, state, again: 'true' })}${location.hash}`
  return { host, onward, refused: query.has('refused') }
}

if (location.pathname === '/') comeBack()

export const IS_HANDOFF = location.pathname === OPEN
export const HANDOFF = IS_HANDOFF ? read() : undefined

/** Before leaving for GitHub. */
export function keepHandoff(): void {
  if (IS_HANDOFF) sessionStorage.setItem(KEPT, `${Date.now()} ${location.search}${location.hash}`)
}
