// One tab, which loads pages and notes what happens in them.
//
// Its requests never reach a network. Those for the app's origin are answered from the site, so the page has
// the scheme and host that visitors will see, and with them the same browser APIs.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Chromium } from './chromium'
import { scratch } from './data'
import { look, type Look, pose, watchTimers } from './probe'
import { type Frame, serve, sourceOf, standIn } from './site'

const HANG_MS = 10_000
/** How long a page may stay blank, and how long its timers are waited for. */
const BLANK_MS = 3500
const TIMERS_MS = 1200
const QUIET_MS = 60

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
  /** Undefined if the page hung or crashed. */
  look?: Look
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
  private visit: Visit = { thrown: [], missing: [], foreign: [] }
  private lastRequest = 0

  private constructor(
    private readonly browser: Chromium,
    private readonly session: string,
    private readonly origin: string,
    private readonly context: object,
  ) {}

  static async open(browser: Chromium, origin: string): Promise<Tab> {
    const context = await browser.ask<object>('Target.createBrowserContext')
    const target = await browser.ask<object>('Target.createTarget', { url: 'about:blank', ...context })
    const attached = await browser.ask<{ sessionId: string }>('Target.attachToTarget', { ...target, flatten: true })
    if (!context || !attached) throw new Error('Chromium opened no tab')
    const tab = new Tab(browser, attached.sessionId, origin, context)
    browser.on('Fetch.requestPaused', (paused: Paused) => tab.answer(paused))
    browser.on(
      'Page.javascriptDialogOpening',
      () => void tab.ask('Page.handleJavaScriptDialog', { accept: true, promptText: '2' }),
    )
    browser.on(
      'Runtime.exceptionThrown',
      ({ exceptionDetails: { exception, text, stackTrace, ...at } }: { exceptionDetails: Exception }) => {
        const place = { url: '', lineNumber: 0, columnNumber: 0, ...at }
        tab.note(exception ?? { value: text }, [...(stackTrace?.callFrames ?? []), place], false)
      },
    )
    browser.on('Runtime.consoleAPICalled', ({ type, args, stackTrace }: Logged) => {
      const error = args.find(({ subtype }) => subtype === 'error')
      if (type !== 'error' || !error) return
      // What the framework logs has taken the place of a part of the app, with an error boundary's screen.
      const logger = stackTrace?.callFrames.find(({ url }) => url.startsWith(`${origin}/`))
      const framework = args[0] === error && !!logger && /node_modules\/(react-dom|next)\//.test(sourceOf(logger).file)
      tab.note(error, [], !framework && !String(args[0]?.value).startsWith('React Router caught'))
    })
    await Promise.all([
      browser.ask('Fetch.enable'),
      tab.ask('Page.enable'),
      tab.ask('Runtime.enable'),
      tab.ask('Page.addScriptToEvaluateOnNewDocument', { source: `(${String(watchTimers)})()` }),
    ])
    return tab
  }

  /** With all that its pages stored or started. */
  async close(): Promise<void> {
    this.browser.removeAllListeners()
    await this.browser.ask('Target.disposeBrowserContext', this.context)
  }

  async load(route: string): Promise<Visit> {
    // A change of the fragment alone would load nothing.
    if (route.includes('#')) await inTime(this.ask('Page.navigate', { url: 'about:blank' }))
    const visit: Visit = (this.visit = { thrown: [], missing: [], foreign: [] })
    const loaded = new Promise((done) => this.browser.once('Page.loadEventFired', done))
    void this.ask('Page.navigate', { url: this.origin + route })
    await inTime(loaded)
    const start = Date.now()
    for (;;) {
      await sleep(QUIET_MS)
      const seen = await inTime(this.evaluate<Look>(look))
      if (seen === 'late') return { ...visit, look: undefined }
      const waited = Date.now() - start
      const busy = Date.now() - this.lastRequest < QUIET_MS || !!seen?.timers
      const failed = visit.thrown.some(({ caught }) => !caught)
      visit.look = seen ?? { blank: false, timers: 0, links: [] }
      if (waited > (failed ? TIMERS_MS : BLANK_MS) || (seen && !seen.blank && (!busy || waited > TIMERS_MS)))
        return visit
    }
  }

  /** A JPEG of the window, in base64. */
  async picture(scale: number): Promise<string | undefined> {
    await inTime(this.evaluate(pose))
    const clip = { x: 0, y: 0, width: 1280, height: 800, scale }
    const taken = await inTime(
      this.ask<{ data: string }>('Page.captureScreenshot', { format: 'jpeg', quality: 80, clip }),
    )
    return taken === 'late' ? undefined : taken?.data
  }

  private async evaluate<T>(probe: () => unknown): Promise<T | undefined> {
    const request = { expression: `(${String(probe)})()`, returnByValue: true, awaitPromise: true }
    return (await this.ask<{ result: { value?: T } }>('Runtime.evaluate', request))?.result.value
  }

  private ask<T>(method: string, params?: object): Promise<T | undefined> {
    return this.browser.ask<T>(method, params, this.session)
  }

  private note({ description, value, className = '' }: Value, frames: Frame[], caught: boolean): void {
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
    const data = url.origin === this.origin ? scratch(url, request.method, request.postData ?? '', isStream) : undefined
    const answer = url.origin === this.origin ? (data ?? serve(url, type === 'Document')) : standIn(url, type)
    if (url.origin !== this.origin) this.visit.foreign.push({ url, type, replaced: !!answer })
    if (!answer) {
      // Data is left pending: the app then shows its loading state, and no failure that visitors would not have.
      if (!isData(type))
        void this.browser.ask('Fetch.failRequest', {
          requestId,
          errorReason: type === 'Document' ? 'Aborted' : 'InternetDisconnected',
        })
      return
    }
    this.lastRequest = Date.now()
    const { status, headers, body } = answer
    if (status === 404 && !data) this.visit.missing.push({ url, type })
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

function inTime<T>(work: Promise<T>): Promise<T | 'late'> {
  return Promise.race([work, sleep(HANG_MS, 'late' as const)])
}
