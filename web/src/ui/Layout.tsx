// The layouts around a screen: a page under the top bar, or a lone card.
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { connectionProblems } from '../api/cache'
import { useTitle } from '../lib/hooks'
import { IS_SHARE_LINK } from '../lib/shareLink'
import { useStoreValue } from '../lib/store'
import { AccountMenu } from './AccountMenu'

const SECTIONS = [
  ['/', 'Projects'],
  ['/runs', 'Runs'],
  ['/models', 'Models'],
] as const

/** Lays out an ordinary screen under the top bar, and sets the window's title. */
export function Page({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const [location] = useLocation()
  useTitle(title)

  return (
    <>
      <TopBar>
        {!IS_SHARE_LINK && (
          <nav aria-label="Sections">
            {SECTIONS.map(([href, label]) => (
              <Link
                key={href}
                href={href}
                aria-current={
                  location === href || location.startsWith(`${href}/`) ? 'page' : undefined
                }
              >
                {label}
              </Link>
            ))}
          </nav>
        )}
      </TopBar>
      <main className="page">{children}</main>
    </>
  )
}

interface CardPageProps {
  title: string
  /** Leaves out the product's name and logo, on a screen that an app's guest may see. */
  unbranded?: boolean
  children: ReactNode
}

/** Lays out a screen as one centred card, for those who are not signed in. */
export function CardPage({ title, unbranded, children }: CardPageProps): ReactNode {
  useTitle(title, unbranded)
  return (
    <main className="centred">
      <div className="card stack entrance">
        {!unbranded && <img src="/icon.svg" alt="" width={40} height={40} />}
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  )
}

/** The bar at the top of a screen, with the connection's state and the account menu. */
export function TopBar({ children }: { children: ReactNode }): ReactNode {
  const unreachable = useStoreValue(connectionProblems, 'unreachable')
  return (
    <header className="top-bar">
      <Link
        href="/"
        className="brand"
        aria-label={IS_SHARE_LINK ? 'appkiln: what was shared' : 'appkiln: your projects'}
      >
        <img src="/icon.svg" alt="" width={26} height={26} />
        <span>appkiln</span>
      </Link>
      {children}
      <span className="offline" role="status">
        {unreachable ? 'Reconnecting…' : ''}
      </span>
      {IS_SHARE_LINK ? <span className="badge">Read-only link</span> : <AccountMenu />}
    </header>
  )
}
