// The share link that this tab was opened with. Under SHARE_BASE its token is the only credential,
// even if the browser also has a member's cookie.

/** The path under which share links open. */
export const SHARE_BASE = '/shared'
/** Whether this tab was opened with a share link. */
export const IS_SHARE_LINK = `${location.pathname}/`.startsWith(`${SHARE_BASE}/`)

/**
 * Reads the share token from the address or the tab's storage, or returns ''. Only a token's
 * characters are accepted, since a header cannot hold every character.
 */
function readToken(): string {
  const given = /^#([\w-]*)/.exec(location.hash)?.[1]
  if (given !== undefined) sessionStorage.setItem('share', given)
  return sessionStorage.getItem('share') ?? ''
}

/** The share link's token, or '' in a member's tab. */
export const SHARE_TOKEN = IS_SHARE_LINK ? readToken() : ''

/** Adds the share token to a URL, for images, links and WebSockets, which cannot carry a header. */
export function withShareToken(url: string): string {
  if (!IS_SHARE_LINK) return url
  return `${url}${url.includes('?') ? '&' : '?'}share=${SHARE_TOKEN}`
}

// Another share link differs only in its fragment, so pasting one does not reload the page.
addEventListener('hashchange', () => {
  if (IS_SHARE_LINK && readToken() !== SHARE_TOKEN) location.reload()
})
