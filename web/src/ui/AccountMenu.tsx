// The menu behind the user's avatar.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { useMutation } from '@tanstack/react-query'
import { Check } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { api, unwrap } from '../api/client'
import { useSession } from '../api/session'
import { CAN_NOTIFY, usePreference } from '../lib/preferences'

const THEMES = [
  ['', 'System theme'],
  ['light', 'Light'],
  ['dark', 'Dark'],
] as const
const ADMIN_PAGES = [
  ['/members', 'Members'],
  ['/groups', 'Groups'],
  ['/audit', 'Audit trail'],
  ['/operations', 'Operations'],
  ['/mail', 'Mail'],
  ['/webhooks', 'Webhooks'],
] as const

/** Links to the user's own pages and the administrator's, and holds the browser's preferences. */
export function AccountMenu(): ReactNode {
  const { email = '', admin } = useSession().data?.user ?? {}
  const [theme, setTheme] = usePreference('theme')
  const [notifying, setNotifying] = usePreference('notify')

  // Loading the page anew drops everything that this user's tab held.
  const signOut = useMutation({
    mutationFn: () => unwrap(api.DELETE('/api/v1/session')),
    onSuccess: () => location.assign('/'),
  })
  const checkmark = (
    <Menu.ItemIndicator>
      <Check size={15} aria-hidden />
    </Menu.ItemIndicator>
  )

  async function toggleNotifications(on: boolean): Promise<void> {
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
        {admin && <Menu.Separator />}
        {admin &&
          ADMIN_PAGES.map(([href, label]) => (
            <Menu.Item key={href} asChild>
              <Link href={href}>{label}</Link>
            </Menu.Item>
          ))}
        <Menu.Separator />
        <Menu.RadioGroup value={theme} onValueChange={setTheme}>
          {THEMES.map(([value, label]) => (
            <Menu.RadioItem key={value} value={value}>
              {label} {checkmark}
            </Menu.RadioItem>
          ))}
        </Menu.RadioGroup>
        <Menu.Separator />
        {CAN_NOTIFY && (
          <Menu.CheckboxItem
            checked={notifying !== ''}
            onCheckedChange={(on) => void toggleNotifications(on)}
          >
            Notify me when a run ends {checkmark}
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
