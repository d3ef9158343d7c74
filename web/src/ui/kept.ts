// State that outlives the screen that shows it, so that what was typed survives a look elsewhere or a new sign-in.
import { useSyncExternalStore } from 'react'

export class Kept<T> {
  protected readonly values = new Map<string, T>()
  protected readonly blank: T
  private readonly listeners = new Set<() => void>()

  constructor(blank: T) {
    this.blank = blank
  }

  get(key: string): T {
    return this.values.get(key) ?? this.blank
  }

  set(key: string, value: T): void {
    this.values.set(key, value)
    this.notify()
  }

  forget(key: string): void {
    this.set(key, this.blank)
  }

  protected notify(): void {
    this.listeners.forEach((listener) => listener())
  }

  listen = (listener: () => void): (() => void) => {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }
}

export function useKept<T>(kept: Kept<T>, key: string): T {
  return useSyncExternalStore(kept.listen, () => kept.get(key))
}
