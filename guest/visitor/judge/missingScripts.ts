// Decides whether an error can come from a script on another host, which the check cannot load.
import type { Frame, Sources } from '../site/sources'
import { type PageError, unavailableScripts, type Visit } from '../visit'

/** On these hosts, a script's address names its package. */
const PACKAGE_HOSTS = /^(cdn\.jsdelivr\.net|unpkg\.com|cdnjs\.cloudflare\.com|code\.jquery\.com)$/
/** Words of an address that say nothing about the library. */
const COMMON_WORDS =
  /^(www|cdn|com|net|org|npm|min|umd|src|libs?|ajax|dist|build|index|bundle|latest)$/

/** What the engine says when code uses a value that is not there. */
const ABSENT_VALUE =
  /(of|is|value|convert) undefined|is not (a function|a constructor|iterable|an object|callable)|React error #130\b/
/** What it says of a value that was never set, because the script that sets it had thrown. */
const UNSET_VALUE = /is not defined|before initialization|of null/
/** What an app or a loader says of a library that did not arrive. */
const NOT_LOADED = /\bload|unavailable|not (available|found|defined|ready)/i
const ANY_LIBRARY = /\b(script|library|sdk|cdn)\b/i

/** Matches code that reads a global by name. */
const GLOBAL_READ = /\b(?:window|globalThis)\??\.([\w$]+)/g
/** Matches code that may test whether a global is there. */
const GLOBAL_TEST = /(?:\b(?:window|globalThis)\.|\btypeof\s+(?!window\.|globalThis\.))([\w$]+)/g
/** How much of the code before a `throw` is searched for its condition. */
const CONDITION_CHARS = 120

/** The scripts from other hosts that one visit had to do without. */
export class MissingScripts {
  private readonly addresses: URL[]
  /** The words of their addresses that may name a library. */
  private readonly words: string[]
  private readsAbsentGlobal?: boolean

  constructor(
    private readonly visit: Visit,
    private readonly sources: Sources,
  ) {
    this.addresses = unavailableScripts(visit)
    this.words = this.addresses
      .flatMap((url) =>
        wordsOf(PACKAGE_HOSTS.test(url.host) ? url.pathname : url.host + url.pathname),
      )
      .filter((word) => !COMMON_WORDS.test(word))
  }

  /**
   * Returns whether their absence can cause the error. `followsAnother` means that it has already
   * stopped some of the app's code.
   */
  explain({ message, frames }: PageError, followsAnother: boolean): boolean {
    if (this.addresses.length === 0) return false
    if (followsAnother && (ABSENT_VALUE.test(message) || UNSET_VALUE.test(message))) return true
    if (message.includes('dynamically imported module')) return true

    const name = undefinedName(message)
    if (name) return this.mayDefine(name)
    if (ABSENT_VALUE.test(message)) {
      // A plug-in adds its method to another library's object.
      const method = /\.([\w$]+) is not a (function|constructor)/.exec(message)?.[1] ?? ''
      if (this.shareWordWith(method) || this.isAnythingUndefined()) return true
    }

    // The app threw this itself, so it counts only if it is about the script.
    const namesLibrary = ANY_LIBRARY.test(message) || this.shareWordWith(message)
    if (NOT_LOADED.test(message) && namesLibrary) return true

    const condition = this.codeBefore(frames)
    if (/\bonerror\b/.test(condition)) return true
    const testedGlobals = [...condition.matchAll(GLOBAL_TEST)].map(([, global = '']) => global)
    return testedGlobals.some((global) => this.isAbsent(global) && this.areNamed(global))
  }

  /** Returns whether an address holds the whole name, as `chart.js` holds `Chart`. */
  areNamed(name: string): boolean {
    const letters = (text: string): string => text.toLowerCase().replace(/[^a-z\d]/g, '')
    return this.addresses.some((url) => letters(url.host + url.pathname).includes(letters(name)))
  }

  /**
   * Returns whether one of the scripts may define `name`. An unknown script may define any, and a
   * package may have a short one of its own, such as `L` or `hljs`. But a package's name in camel
   * case shares a word with it, as `saveAs` does with FileSaver.
   */
  private mayDefine(name: string): boolean {
    const arePackages = this.addresses.every((url) => PACKAGE_HOSTS.test(url.host))
    const isCamelCase = /^[a-z]{3,}[A-Z][a-z]/.test(name)
    return !arePackages || !isCamelCase || this.shareWordWith(name)
  }

  private shareWordWith(text: string): boolean {
    return wordsOf(text).some((word) =>
      this.words.some((known) => known.includes(word) || word.includes(known)),
    )
  }

  /** Returns whether the app uses a global or a custom element that nothing has defined. */
  private isAnythingUndefined(): boolean {
    this.readsAbsentGlobal ??= [...this.visit.scripts].some((url) => this.hasAbsentGlobal(url))
    return this.readsAbsentGlobal || !!this.visit.definitions?.lacksElement
  }

  private hasAbsentGlobal(url: string): boolean {
    for (const [lineNumber, line] of this.sources.codeAt(url).split('\n').entries()) {
      for (const { 1: name = '', index: columnNumber } of line.matchAll(GLOBAL_READ)) {
        // Bundled packages probe for many globals that no page has.
        const frame = { url, lineNumber, columnNumber }
        if (this.isAbsent(name) && this.sources.locate([frame]).path) return true
      }
    }
    return false
  }

  private isAbsent(global: string): boolean {
    return !this.visit.definitions?.globals.includes(global)
  }

  /** Returns the code that leads up to the place where an error was made. */
  private codeBefore(frames: Frame[]): string {
    const [frame] = this.sources.ownFrames(frames)
    if (!frame) return ''

    const lines = this.sources.codeAt(frame.url).split('\n', frame.lineNumber + 1)
    const lastLine = lines.pop()?.slice(0, frame.columnNumber)
    const code = [...lines, lastLine].join('\n').slice(-CONDITION_CHARS)
    // A script element's own code starts after its tag.
    return code.split(/<script\b[^>]*>/i).at(-1) ?? ''
  }
}

/** Returns the name in "ReferenceError: total is not defined". */
export function undefinedName(message: string): string | undefined {
  return /^(?:ReferenceError: )?([\w$]+) is not defined$/.exec(message)?.[1]
}

/** Returns the words of three letters or more, in lower case. Camel case is taken apart. */
function wordsOf(text: string): string[] {
  const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2')
  return spaced.toLowerCase().match(/[a-z]{3,}/g) ?? []
}
