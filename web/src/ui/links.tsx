// Links that leave the web app.
import type { ReactNode } from 'react'
import { displayUrl } from '../lib/format'

/**
 * Attributes for a link to an app. The referrer tells the app's origin at which of the product's
 * origins the member is signed in.
 */
export const APP_LINK_PROPS = {
  target: '_blank',
  rel: 'noopener',
  referrerPolicy: 'origin',
} as const

/** Links to a preview or a site, in a new tab. */
export function AppLink({ url, children }: { url: string; children?: ReactNode }): ReactNode {
  return (
    <a href={url} {...APP_LINK_PROPS} className="link">
      {children ?? displayUrl(url)}
    </a>
  )
}

/** Shows another site's address as a link that opens in a new tab. */
export function ExternalUrl({ url }: { url: string }): ReactNode {
  return (
    <a href={url} target="_blank" rel="noreferrer" className="link">
      {displayUrl(url)}
    </a>
  )
}
