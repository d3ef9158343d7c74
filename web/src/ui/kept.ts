// State that outlives the screen that shows it, so that what was typed survives a look elsewhere or a new sign-in.
import { useSyncExternalStore } from 'react'

export class Kept<T> {
  private readonly values = new Map<string, T>()
  private readonly listeners = new Set<() => void>()
  private readonly blank: T

  constructor(blank: T) {
    this.blank = blank
  }

  get(key: string): T {
    return this.values.get(key) ?? this.blank
  }

  set(key: string, value: T): void {
    this.values.set(key, value)
    this.listeners.forEach((listener) => listener())
  }

  forget(key: string): void {
    this.set(key, this.blank)
  }

  all(): T[] {
    return [...this.values.values()]
  }

  listen = (listener: () => void): (() => void) => {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }
}

export function useKept<T>(kept: Kept<T>, key: string): T {
  return useSyncExternalStore(kept.listen, () => kept.get(key))
}
