// State that belongs to one user, and is never shown to another who signs in to the same browser.
import { onUserChange, tabUser } from '../api/session'
import { KeyedStore } from './store'

/** Holds each user's values in memory, for as long as the page is loaded. */
export class UserStore<T> extends KeyedStore<T> {
  private readonly name: string

  /** `name` tells this state apart from any other of the same user. */
  constructor(name: string, defaultValue: T) {
    super(defaultValue)
    this.name = name
    onUserChange(() => this.notify())
  }

  override get(key: string): T {
    return super.get(this.fullKey(key))
  }

  override set(key: string, value: T): void {
    super.set(this.fullKey(key), value)
  }

  /** Returns the current user's values that this page has read or set. */
  all(): T[] {
    return [...this.values]
      .filter(([key]) => key.startsWith(this.fullKey('')))
      .map(([, value]) => value)
  }

  protected fullKey(key: string): string {
    return `${tabUser()}/${this.name}/${key}`
  }
}

/** How a value is written to localStorage, and read back. */
interface Codec<T> {
  stringify(value: T): string
  parse(text: string): T
}

/** The keys whose latest value localStorage refused, as it does when it is full. */
const unsavedKeys = new Set<string>()

/** Returns whether closing the tab would lose a value that should have been stored. */
export function hasUnsavedValues(): boolean {
  return unsavedKeys.size > 0
}

/**
 * A UserStore that also writes to localStorage, so that its values outlast the tab and are the same
 * in every tab.
 */
export class PersistentStore<T> extends UserStore<T> {
  private readonly codec: Codec<T>

  constructor(name: string, defaultValue: T, codec: Codec<T> = JSON) {
    super(name, defaultValue)
    this.codec = codec
    addEventListener('storage', ({ key }) => {
      if (key !== null) this.reload([key])
    })

    addEventListener('pageshow', ({ persisted }) => {
      if (persisted) this.reload([...this.values.keys()])
    })
  }

  override get(key: string): T {
    const fullKey = this.fullKey(key)
    if (!this.values.has(fullKey)) this.values.set(fullKey, this.read(fullKey))
    return super.get(key)
  }

  override set(key: string, value: T): void {
    if (tabUser() !== undefined) this.write(this.fullKey(key), value)
    super.set(key, value)
  }

  private read(fullKey: string): T {
    try {
      const text = localStorage.getItem(fullKey)
      return text === null ? this.defaultValue : this.codec.parse(text)
    } catch {
      return this.defaultValue
    }
  }

  private write(fullKey: string, value: T): void {
    try {
      const text = this.codec.stringify(value)
      if (text === this.codec.stringify(this.defaultValue)) localStorage.removeItem(fullKey)
      else localStorage.setItem(fullKey, text)

      unsavedKeys.delete(fullKey)
    } catch {
      unsavedKeys.add(fullKey)
    }
  }

  /**
   * Takes over what another tab has stored, except where this tab holds the only copy of a value.
   */
  private reload(fullKeys: string[]): void {
    for (const fullKey of fullKeys) if (!unsavedKeys.has(fullKey)) this.values.delete(fullKey)
    this.notify()
  }
}
