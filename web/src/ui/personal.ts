// State that belongs to one user, and is never shown to another who signs in to the same browser.
import { onUserChange, tabUser } from '../api/user'
import { Kept } from './kept'

/** Holds each user's values in memory, for as long as the page is loaded. */
export class Personal<T> extends Kept<T> {
  private readonly name: string

  /** `name` tells this state apart from any other of the same user. */
  constructor(name: string, blank: T) {
    super(blank)
    this.name = name
    onUserChange(() => this.notify())
  }

  override get(key: string): T {
    return super.get(this.fullKey(key))
  }

  override set(key: string, value: T): void {
    super.set(this.fullKey(key), value)
  }

  /** The values of the present user that this page has read or set. */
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
const unstored = new Set<string>()

/** Tells whether closing the tab would lose a value that should have been stored. */
export function hasUnstored(): boolean {
  return unstored.size > 0
}

/** Also holds the values in localStorage, so that they outlast the tab and are the same in every tab. */
export class Stored<T> extends Personal<T> {
  private readonly codec: Codec<T>

  constructor(name: string, blank: T, codec: Codec<T> = JSON) {
    super(name, blank)
    this.codec = codec
    addEventListener('storage', ({ key }) => key !== null && this.readAgain([key]))
    addEventListener(
      'pageshow',
      ({ persisted }) => persisted && this.readAgain([...this.values.keys()]),
    )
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
      return text === null ? this.blank : this.codec.parse(text)
    } catch {
      return this.blank
    }
  }

  private write(fullKey: string, value: T): void {
    try {
      const text = this.codec.stringify(value)
      if (text === this.codec.stringify(this.blank)) localStorage.removeItem(fullKey)
      else localStorage.setItem(fullKey, text)
      unstored.delete(fullKey)
    } catch {
      unstored.add(fullKey)
    }
  }

  /** Takes over what another tab has stored, except where this tab holds the only copy of a value. */
  private readAgain(fullKeys: string[]): void {
    for (const fullKey of fullKeys) if (!unstored.has(fullKey)) this.values.delete(fullKey)
    this.notify()
  }
}
