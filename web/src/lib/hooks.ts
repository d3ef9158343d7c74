// Hooks for time, the window's width and its title.
import { useEffect, useState, useSyncExternalStore } from 'react'

/** The same breakpoint as in the style sheets. */
const NARROW_SCREEN = matchMedia('(max-width: 860px)')

function listenToWidth(listener: () => void): () => void {
  NARROW_SCREEN.addEventListener('change', listener)
  return () => NARROW_SCREEN.removeEventListener('change', listener)
}

/** Returns whether the window has the phone layout. */
export function useIsNarrow(): boolean {
  return useSyncExternalStore(listenToWidth, () => NARROW_SCREEN.matches)
}

/** Returns the current time, and updates it five times a second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    if (!ticking) return
    const timer = setInterval(() => setNow(Date.now()), 200)
    return () => clearInterval(timer)
  }, [ticking])

  return now
}

/** Returns `value` once it has stopped changing. */
export function useDebounced<T>(value: T): T {
  const [debounced, setDebounced] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), 200)
    return () => clearTimeout(timer)
  }, [value])

  return debounced
}

/** Sets the window's title and icon. If `unbranded`, neither shows the product. */
export function useTitle(title: string, unbranded = false): void {
  useEffect(() => {
    document.title = unbranded ? title : `${title} · appkiln`

    const icon = unbranded ? 'data:,' : '/icon.svg'
    const link = document.querySelector('link[rel=icon]')
    if (link?.getAttribute('href') !== icon) link?.setAttribute('href', icon)
  }, [title, unbranded])
}
