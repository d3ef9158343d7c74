// State that outlives the screen that shows it, so that typed text survives navigation and a new
// sign-in.
import { useSyncExternalStore } from 'react'

/** An observable map, in which every key starts with a default value. */
export class KeyedStore<T> {
  protected readonly values = new Map<string, T>()
  protected readonly defaultValue: T
  private readonly listeners = new Set<() => void>()

  constructor(defaultValue: T) {
    this.defaultValue = defaultValue
  }

  get(key: string): T {
    return this.values.get(key) ?? this.defaultValue
  }

  set(key: string, value: T): void {
    this.values.set(key, value)
    this.notify()
  }

  clear(key: string): void {
    this.set(key, this.defaultValue)
  }

  protected notify(): void {
    this.listeners.forEach((listener) => listener())
  }

  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }
}

/** Returns one value of a store, and renders again when it changes. */
export function useStoreValue<T>(store: KeyedStore<T>, key: string): T {
  return useSyncExternalStore(store.subscribe, () => store.get(key))
}
