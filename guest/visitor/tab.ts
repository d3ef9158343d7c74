// One tab, which loads pages and notes what happens in them.
//
// Its requests never reach a network. Those for the app's origin are answered from the site, so the page has
// the scheme and host that visitors will see, and with them the same browser APIs.
import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Chromium } from './chromium'
import { scratch } from './data'
import {
  definitions,
  type Definitions,
  look,
  type Look,
  pose,
  watchBlobs,
  watchTimers,
} from './probe'
import { type Frame, serve, sourceOf, standIn } from './site'

const HANG_MS = 10_000
/** How long a page may stay blank, and how long its timers are waited for. */
const BLANK_MS = 3500
const TIMERS_MS = 1200
const QUIET_MS = 60
/** A page that goes through more documents than this, with no click, is taken to reload or redirect for ever. */
const MOST_DOCUMENTS = 8

/** Why a tab can show no further page. */
export type Breakdown = 'hang' | 'crash' | 'memory' | 'reload'

export interface Thrown {
  message: string
  /** The class of what was thrown. */
  kind: string
  frames: Frame[]
  /** The app caught it, and logged it. */
  caught: boolean
}

export interface Request {
  url: URL
  /** `Script`, `Image`, `Fetch` and so on. */
  type: string
}

export interface Visit {
  thrown: Thrown[]
  missing: Request[]
  foreign: (Request & { replaced: boolean })[]
  /** The addresses of the app's own pages and scripts that were loaded. */
  scripts: Set<string>
  /** Undefined if the tab broke down. */
  look?: Look
  /** Asked for only where something went wrong while a script from another host was missing. */
  definitions?: Definitions
}

interface Value {
  className?: string
  subtype?: string
  description?: string
  value?: unknown
}

interface Exception extends Partial<Frame> {
  text: string
  exception?: Value
  stackTrace?: { callFrames: Frame[] }
}

interface Logged {
  type: string
  args: Value[]
  stackTrace?: { callFrames: Frame[] }
}

interface Paused {
  requestId: string
  request: { url: string; method: string; postData?: string; headers: Record<string, string> }
  resourceType: string
}

export class Tab {
  breakdown?: Breakdown
  private visit = emptyVisit()
  private lastRequest = 0
  /** How many documents the current visit has gone through. */
  private documents = 0
  private isLoading = false
  /** The page has asked for another document, which has not arrived yet. */
  private isLeaving = false
  /** The XMLHttpRequests to other hosts that are left pending. Undefined once they are failed instead. */
  private heldRequests?: string[] = []
  /** Emits `loaded` and `breakdown`. */
  private readonly events = new EventEmitter()

  private constructor(
    private readonly browser: Chromium,
    private readonly session: string,
    private readonly origin: string,
    private readonly context: object,
  ) {}

  static async open(browser: Chromium, origin: string): Promise<Tab> {
    const context = await browser.ask<object>('Target.createBrowserContext')
    const target = await browser.ask<{ targetId: string }>('Target.createTarget', {
      url: 'about:blank',
      ...context,
    })
    const attached = await browser.ask<{ sessionId: string }>('Target.attachToTarget', {
      ...target,
      flatten: true,
    })
    const noTab = (): Error => new Error(`Chromium opened no tab. ${browser.complaint.trim()}`)
    if (!context || !target || !attached) throw noTab()

    const tab = new Tab(browser, attached.sessionId, origin, context)
    const brokeDown = once(tab.events, 'breakdown')
    browser.on('ended', () => tab.breakDown('crash'))
    browser.on('Inspector.targetCrashed', () => tab.breakDown('crash'))
    tab.followNavigation(target.targetId)
    browser.on('Fetch.requestPaused', (paused: Paused) => tab.answer(paused))
    browser.on(
      'Page.javascriptDialogOpening',
      () => void tab.ask('Page.handleJavaScriptDialog', { accept: true, promptText: '2' }),
    )
    browser.on(
      'Runtime.exceptionThrown',
      ({
        exceptionDetails: { exception, text, stackTrace, ...at },
      }: {
        exceptionDetails: Exception
      }) => {
        const place = { url: '', lineNumber: 0, columnNumber: 0, ...at }
        tab.note(exception ?? { value: text }, [...(stackTrace?.callFrames ?? []), place], false)
      },
    )
    browser.on('Runtime.consoleAPICalled', ({ type, args, stackTrace }: Logged) => {
      const error = args.find(({ subtype }) => subtype === 'error')
      if (type !== 'error' || !error) return
      // What the framework logs has taken the place of a part of the app, with an error boundary's screen.
      const logger = stackTrace?.callFrames.find(({ url }) => url.startsWith(`${origin}/`))
      const framework =
        args[0] === error &&
        !!logger &&
        /node_modules\/(react-dom|next)\//.test(sourceOf(logger).file)
      tab.note(error, [], !framework && !String(args[0]?.value).startsWith('React Router caught'))
    })
    const enabled = Promise.all([
      browser.ask('Fetch.enable'),
      tab.ask('Page.enable'),
      tab.ask('Runtime.enable'),
      tab.ask('Page.addScriptToEvaluateOnNewDocument', {
        source: `(${String(watchTimers)})(); (${String(watchBlobs)})()`,
      }),
    ])
    await Promise.race([enabled, brokeDown])
    if (tab.breakdown) throw noTab()
    return tab
  }

  /** With all that its pages stored or started. */
  async close(): Promise<void> {
    this.browser.removeAllListeners()
    await this.browser.ask('Target.disposeBrowserContext', this.context)
  }

  /** Loads a page, follows it wherever it goes by itself, and waits until it has settled. */
  async load(route: string): Promise<Visit> {
    // A change of the fragment alone would load nothing.
    if (route.includes('#')) await this.inTime(this.ask('Page.navigate', { url: 'about:blank' }))
    const visit = (this.visit = emptyVisit())
    this.documents = 0
    this.isLoading = true
    void this.ask('Page.navigate', { url: this.origin + route })

    while (!visit.look && !this.breakdown) {
      if (this.isLoading) await this.inTime(once(this.events, 'loaded'))
      visit.look = await this.settle()
    }

    const wentWrong = visit.thrown.length > 0 || visit.look?.errorScreen
    if (wentWrong && visit.foreign.some(({ type, replaced }) => type === 'Script' && !replaced)) {
      const defined = await this.inTime(this.evaluate<Definitions>(definitions))
      if (defined !== 'late') visit.definitions = defined
    }
    return visit
  }

  /** A JPEG of the window, in base64. */
  async picture(scale: number): Promise<string | undefined> {
    if ((await this.inTime(this.evaluate(pose))) === 'late') this.breakDown('hang')
    const clip = { x: 0, y: 0, width: 1280, height: 800, scale }
    const taken = await this.inTime(
      this.ask<{ data: string }>('Page.captureScreenshot', { format: 'jpeg', quality: 80, clip }),
    )
    return taken === 'late' ? undefined : taken?.data
  }

  /** Gives the tab up, and ends every wait for it. The first reason stands. */
  breakDown(how: Breakdown): void {
    this.breakdown ??= how
    this.events.emit('breakdown')
  }

  /** Waits until the current document is at rest. Undefined if another takes its place, or it does not answer. */
  private async settle(): Promise<Look | undefined> {
    const documents = this.documents
    const start = Date.now()
    for (;;) {
      await sleep(QUIET_MS)
      const seen = await this.inTime(this.evaluate<Look>(look))
      if (seen === 'late') {
        if (!this.failHeldRequests()) this.breakDown('hang')
        return undefined
      }
      if (this.documents !== documents) return undefined

      const waited = Date.now() - start
      if (this.isLeaving && waited < BLANK_MS) continue
      const busy = Date.now() - this.lastRequest < QUIET_MS || !!seen?.timers
      const failed = this.visit.thrown.some(({ caught }) => !caught)
      if (
        waited > (failed ? TIMERS_MS : BLANK_MS) ||
        (seen && !seen.blank && (!busy || waited > TIMERS_MS))
      )
        return seen ?? { blank: false, timers: 0, blobBytes: 0, links: [] }
    }
  }

  /** Tracks the documents of the main frame. Frames inside a page may reload as they like. */
  private followNavigation(mainFrame: string): void {
    const loaded = (): void => {
      // Until the first document arrives, such events are about the page before.
      if (this.documents === 0) return
      this.isLoading = false
      this.events.emit('loaded')
    }
    this.browser.on('Page.loadEventFired', loaded)
    this.browser.on(
      'Page.frameRequestedNavigation',
      (request: { frameId: string; disposition: string }) => {
        if (request.frameId === mainFrame && request.disposition === 'currentTab')
          this.isLeaving = true
      },
    )
    this.browser.on('Page.frameStoppedLoading', ({ frameId }: { frameId: string }) => {
      if (frameId !== mainFrame) return
      this.isLeaving = false
      loaded()
    })
    this.browser.on('Page.frameNavigated', ({ frame }: { frame: { id: string; url: string } }) => {
      if (frame.id !== mainFrame || (this.documents === 0 && frame.url === 'about:blank')) return
      this.isLeaving = false
      this.isLoading = true
      this.documents += 1
      if (this.documents > MOST_DOCUMENTS) this.breakDown('reload')
    })
  }

  /** A synchronous request that is left pending stops its page, through no fault of the app. False if none is pending. */
  private failHeldRequests(): boolean {
    if (!this.heldRequests?.length) return false
    for (const requestId of this.heldRequests) this.fail(requestId, 'InternetDisconnected')
    this.heldRequests = undefined
    return true
  }

  private fail(requestId: string, errorReason: string): void {
    void this.browser.ask('Fetch.failRequest', { requestId, errorReason })
  }

  /** Gives `late` if the work takes too long, or the tab breaks down first. */
  private async inTime<T>(work: Promise<T>): Promise<T | 'late'> {
    if (this.breakdown) return 'late'
    let giveUp = (): void => undefined
    const late = new Promise<'late'>((resolve) => (giveUp = () => resolve('late')))
    const timer = setTimeout(giveUp, HANG_MS)
    this.events.on('breakdown', giveUp)
    try {
      return await Promise.race([work, late])
    } finally {
      clearTimeout(timer)
      this.events.off('breakdown', giveUp)
    }
  }

  private async evaluate<T>(probe: () => unknown): Promise<T | undefined> {
    const request = { expression: `(${String(probe)})()`, returnByValue: true, awaitPromise: true }
    return (await this.ask<{ result: { value?: T } }>('Runtime.evaluate', request))?.result.value
  }

  private ask<T>(method: string, params?: object): Promise<T | undefined> {
    return this.browser.ask<T>(method, params, this.session)
  }

  private note(
    { description, value, className = '' }: Value,
    frames: Frame[],
    caught: boolean,
  ): void {
    const [message = '', ...stack] = (description ?? String(value)).split(/\n\s+at /)
    // An error's own stack is where it was made, which says more than where a framework threw it again.
    const own = stack.flatMap((line): Frame[] => {
      const [, url, row, column] = /(https?:\/\/\S+):(\d+):(\d+)\)?$/.exec(line) ?? []
      return url ? [{ url, lineNumber: Number(row) - 1, columnNumber: Number(column) - 1 }] : []
    })
    if (this.visit.thrown.length < 100)
      this.visit.thrown.push({ message, kind: className, frames: [...own, ...frames], caught })
  }

  private answer({ requestId, request, resourceType: type }: Paused): void {
    const url = new URL(request.url)
    const isStream = Object.values(request.headers).includes('text/event-stream')
    const data =
      url.origin === this.origin
        ? scratch(url, request.method, request.postData ?? '', isStream)
        : undefined
    const answer =
      url.origin === this.origin ? (data ?? serve(url, type === 'Document')) : standIn(url, type)
    if (url.origin !== this.origin) this.visit.foreign.push({ url, type, replaced: !!answer })
    if (!answer) {
      // Data is left pending: the app then shows its loading state, and no failure that visitors would not have.
      if (type === 'XHR' && this.heldRequests) this.heldRequests.push(requestId)
      else if (type !== 'Fetch')
        this.fail(requestId, type === 'Document' ? 'Aborted' : 'InternetDisconnected')
      return
    }
    this.lastRequest = Date.now()
    const { status, headers, body } = answer
    if (status === 404 && !data) this.visit.missing.push({ url, type })
    if (status === 200 && url.origin === this.origin && (type === 'Script' || type === 'Document'))
      this.visit.scripts.add(url.href)
    const responseHeaders = Object.entries(headers).map(([name, value]) => ({ name, value }))
    void this.browser.ask('Fetch.fulfillRequest', {
      requestId,
      responseCode: status,
      responseHeaders,
      body: body?.toString('base64') ?? '',
    })
  }
}

export function isData(type: string): boolean {
  return type === 'Fetch' || type === 'XHR'
}

function emptyVisit(): Visit {
  return { thrown: [], missing: [], foreign: [], scripts: new Set() }
}
