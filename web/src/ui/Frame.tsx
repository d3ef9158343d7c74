// What stands around a screen: the bar at the top and the page under it, or a lone card.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { useMutation } from '@tanstack/react-query'
import { Check } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { api, must } from '../api/client'
import { IS_GUEST } from '../api/guest'
import { trouble, useSession } from '../api/queries'
import { useTitle } from './hooks'
import { useKept } from './kept'
import { CAN_NOTIFY, usePreference } from './preferences'

const SECTIONS = [
  ['/', 'Projects'],
  ['/runs', 'Runs'],
  ['/models', 'Models'],
] as const
const THEMES = [
  ['', 'System theme'],
  ['light', 'Light'],
  ['dark', 'Dark'],
] as const

export function Page({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const [location] = useLocation()
  useTitle(title)
  return (
    <>
      <TopBar>
        {!IS_GUEST && (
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

export function Entrance({ title, children }: { title: string; children: ReactNode }): ReactNode {
  useTitle(title)
  return (
    <main className="centred">
      <div className="card stack entrance">
        <img src="/icon.svg" alt="" width={40} height={40} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  )
}

export function TopBar({ children }: { children: ReactNode }): ReactNode {
  const unreachable = useKept(trouble, 'unreachable')
  return (
    <header className="top-bar">
      <Link
        href="/"
        className="brand"
        aria-label={IS_GUEST ? 'appkiln: what was shared' : 'appkiln: your projects'}
      >
        <img src="/icon.svg" alt="" width={26} height={26} />
        <span>appkiln</span>
      </Link>
      {children}
      <span className="offline" role="status">
        {unreachable ? 'Reconnecting…' : ''}
      </span>
      {IS_GUEST ? <span className="badge">Read-only link</span> : <AccountMenu />}
    </header>
  )
}

function AccountMenu(): ReactNode {
  const { email = '', admin } = useSession().data?.user ?? {}
  const [theme, setTheme] = usePreference('theme')
  const [notifying, setNotifying] = usePreference('notify')
  // Loading the page anew drops everything that this user's tab held.
  const signOut = useMutation({
    mutationFn: () => must(api.DELETE('/api/v1/session')),
    onSuccess: () => location.assign('/'),
  })
  const tick = (
    <Menu.ItemIndicator>
      <Check size={15} aria-hidden />
    </Menu.ItemIndicator>
  )

  async function chooseNotifying(on: boolean): Promise<void> {
    setNotifying(on && (await Notification.requestPermission()) === 'granted' ? 'yes' : '')
  }

  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="avatar" aria-label="Account and settings">
        {[...email][0]}
      </Menu.Trigger>
      <Menu.Content className="menu" align="end" sideOffset={6}>
        <Menu.Label className="muted">{email}</Menu.Label>
        <Menu.Item asChild>
          <Link href="/account">Account</Link>
        </Menu.Item>
        <Menu.Item asChild>
          <Link href="/usage">Usage</Link>
        </Menu.Item>
        {admin && (
          <>
            <Menu.Item asChild>
              <Link href="/members">Members</Link>
            </Menu.Item>
            <Menu.Item asChild>
              <Link href="/operations">Operations</Link>
            </Menu.Item>
            <Menu.Item asChild>
              <Link href="/webhooks">Webhooks</Link>
            </Menu.Item>
          </>
        )}
        <Menu.Separator />
        <Menu.RadioGroup value={theme} onValueChange={setTheme}>
          {THEMES.map(([value, label]) => (
            <Menu.RadioItem key={value} value={value}>
              {label} {tick}
            </Menu.RadioItem>
          ))}
        </Menu.RadioGroup>
        <Menu.Separator />
        {CAN_NOTIFY && (
          <Menu.CheckboxItem
            checked={notifying !== ''}
            onCheckedChange={(on) => void chooseNotifying(on)}
          >
            Notify me when a run ends {tick}
          </Menu.CheckboxItem>
        )}
        <Menu.Item
          onSelect={(event) => {
            event.preventDefault()
            signOut.mutate()
          }}
        >
          {signOut.isError ? 'Signing out failed: try again' : 'Sign out'}
        </Menu.Item>
      </Menu.Content>
    </Menu.Root>
  )
}
