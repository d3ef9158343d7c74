// The share link that this tab was opened with. Under GUEST_BASE it is the only proof, even beside a member's cookie.
export const GUEST_BASE = '/shared'
export const IS_GUEST = `${location.pathname}/`.startsWith(`${GUEST_BASE}/`)

/** Only a token's characters are taken, since a header cannot hold every other. Empty if there is none. */
function readToken(): string {
  const given = /^#([\w-]*)/.exec(location.hash)?.[1]
  if (given !== undefined) sessionStorage.setItem('share', given)
  return sessionStorage.getItem('share') ?? ''
}

export const SHARE_TOKEN = IS_GUEST ? readToken() : ''

/** For images, links and the WebSocket, which cannot carry a header. */
export function withShare(url: string): string {
  return IS_GUEST ? `${url}${url.includes('?') ? '&' : '?'}share=${SHARE_TOKEN}` : url
}

// Another link that is pasted into this tab differs only in its fragment, so the browser loads nothing.
addEventListener('hashchange', () => {
  if (IS_GUEST && readToken() !== SHARE_TOKEN) location.reload()
})
