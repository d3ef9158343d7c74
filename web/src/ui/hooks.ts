// Values that change with time or with the window, and the window's title.
import { useEffect, useState, useSyncExternalStore } from 'react'

/** The same width as in the style sheets. */
const NARROW = matchMedia('(max-width: 860px)')

function listenToWidth(listener: () => void): () => void {
  NARROW.addEventListener('change', listener)
  return () => NARROW.removeEventListener('change', listener)
}

export function useNarrow(): boolean {
  return useSyncExternalStore(listenToWidth, () => NARROW.matches)
}

export function useNow(ticking: boolean): number {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    if (!ticking) return
    const timer = setInterval(() => setNow(Date.now()), 200)
    return () => clearInterval(timer)
  }, [ticking])
  return now
}

/** Follows `value` once it has stopped changing. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200)
    return () => clearTimeout(timer)
  }, [value])
  return settled
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · appkiln`
  }, [title])
}
