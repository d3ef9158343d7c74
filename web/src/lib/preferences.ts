// What this browser remembers: the theme, the chosen model and effort, and whether to notify.
import { useState } from 'react'

type PreferenceName = 'theme' | 'model' | 'effort' | 'notify'

/** Whether notifications are available. Browsers offer them only on https and localhost. */
export const CAN_NOTIFY = window.isSecureContext && 'Notification' in window

/** Returns a preference and its setter. An empty string means no choice. */
export function usePreference(name: PreferenceName): [string, (value: string) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(name) ?? '')

  function choose(chosen: string): void {
    localStorage.setItem(name, chosen)
    setValue(chosen)
    applyTheme()
  }

  return [value, choose]
}

/** Applies the chosen theme. With no choice, the system's setting holds. */
export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem('theme') ?? ''
}

/**
 * Shows a notification if the user wants them and is looking elsewhere. Tabs that use the same
 * `tag` make one notification.
 */
export function showNotification(title: string, body: string, tag: string): void {
  if (!CAN_NOTIFY || Notification.permission !== 'granted') return
  if (!localStorage.getItem('notify') || document.hasFocus()) return

  try {
    const notification = new Notification(title, { body, tag, icon: '/icon.svg' })
    notification.onclick = () => window.focus()
  } catch {
    // Phones allow notifications only from a service worker.
  }
}
