// What this browser remembers: the theme, the chosen model, and whether to notify.
import { useState } from 'react'

type Name = 'theme' | 'model' | 'notify'

/** Browsers offer notifications only on https and localhost. */
export const CAN_NOTIFY = window.isSecureContext && 'Notification' in window

/** An empty text stands for no choice. */
export function usePreference(name: Name): [string, (value: string) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(name) ?? '')
  function choose(chosen: string): void {
    localStorage.setItem(name, chosen)
    setValue(chosen)
    applyTheme()
  }
  return [value, choose]
}

/** With no choice, the system's setting holds. */
export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem('theme') ?? ''
}

/** Only when the user is looking elsewhere. Tabs that send the same `tag` make one notification. */
export function notify(title: string, body: string, tag: string): void {
  if (
    !CAN_NOTIFY ||
    !localStorage.getItem('notify') ||
    Notification.permission !== 'granted' ||
    document.hasFocus()
  )
    return
  try {
    new Notification(title, { body, tag, icon: '/icon.svg' }).onclick = () => window.focus()
  } catch {
    // Phones allow notifications only from a service worker.
  }
}
