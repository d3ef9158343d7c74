// One tab in a browser context of its own, which loads pages and records what happens in them.
import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { CDPSession } from 'puppeteer-core/internal/api/CDPSession.js'
import type { Page } from 'puppeteer-core/internal/api/Page.js'
import { MEMBER_COOKIE, type Site } from '../site/site'
import {
  type Breakdown,
  emptyVisit,
  type PageError,
  unavailableScripts,
  type Visit,
} from '../visit'
import { type Chromium, ignoringFailure, WINDOW } from './chromium'
import { loggedError, type LoggedError, thrownError } from './errors'
import { Network } from './network'
import {
  finishAnimations,
  listDefinitions,
  type PageState,
  readPageState,
  watchBlobs,
  watchMessages,
  watchScripts,
  watchTimers,
} from './probe'

/** How long a page may take to answer before it counts as hung. */
const HANG_MS = 10_000
/** How long a page may stay blank. */
const BLANK_MS = 3500
/** How long a page's timers are waited for. */
const TIMERS_MS = 1200
/** How long a page must go without a request to count as settled. */
const QUIET_MS = 60
/** How much waiting for the server is left out of those times. A slow machine must fail no app. */
const SERVER_WAIT_MS = 5000
/** How much of the page's own work is left out of them too. Some pages never finish theirs. */
const WORK_WAIT_MS = 3000
/** A page that goes through more documents, with no click, reloads or redirects for ever. */
const MAX_DOCUMENTS = 8
const MAX_ERRORS = 100

/** The result of a step that took too long, or whose tab broke down first. */
const TIMED_OUT = Symbol('timed out')
/** What is assumed of a page that answers, but whose state cannot be read. */
const UNREADABLE_PAGE: PageState = {
  blank: false,
  timers: 0,
  loadingScripts: 0,
  isWorking: false,
  blobBytes: 0,
  links: [],
}

export class Tab {
  /** Why the tab was given up, if it was. */
  breakdown?: Breakdown
  private network?: Network
  private visit = emptyVisit()
  /** The logged errors that may yet turn out to be the framework's. */
  private loggedErrors: LoggedError[] = []
  /** How many documents the current visit has gone through. */
  private documentCount = 0
  private isLoading = false
  /** Whether the page has asked for another document, which has not arrived yet. */
  private isLeaving = false
  /** Emits `loaded` and `breakdown`. */
  private readonly events = new EventEmitter()

  private constructor(
    private readonly chromium: Chromium,
    private readonly page: Page,
    /** Gives the events and commands that `page` lacks, or would send with a user's gesture. */
    private readonly session: CDPSession,
  ) {}

  static open(chromium: Chromium): Promise<Tab> {
    return chromium.whileRunning(async () => {
      const context = await chromium.browser.createBrowserContext()
      const page = await context.newPage()
      const tab = new Tab(chromium, page, await page.createCDPSession())
      await Promise.race([tab.startRecording(), once(tab.events, 'breakdown')])
      if (tab.breakdown) throw new Error('it crashed')
      return tab
    })
  }

  /** Sends the tab's requests to `site`, as those of a member who is signed in. */
  async connectTo(site: Site): Promise<void> {
    this.network = new Network(this.chromium.session, site)
    const cookie = { url: `${site.origin}/`, name: MEMBER_COOKIE, value: '1', httpOnly: true }
    await Promise.all([this.network.start(), this.session.send('Network.setCookie', cookie)])
  }

  /** Closes the tab, with all that its pages stored or started. */
  async close(): Promise<void> {
    this.chromium.browser.off('disconnected', this.onCrash)
    await ignoringFailure(this.page.browserContext().close())
    this.network?.stop()
  }

  /** Loads a route, follows the page wherever it goes by itself, and waits until it has settled. */
  async load(site: Site, route: string): Promise<Visit> {
    // A change of the fragment alone would load nothing.
    if (route.includes('#')) await this.inTime(this.navigate('about:blank'))

    const visit = this.startVisit()
    void this.navigate(site.origin + site.base + route)
    while (!visit.page && !this.breakdown) {
      if (this.isLoading) await this.inTime(once(this.events, 'loaded'))
      visit.page = await this.settle(site)
    }

    const wentWrong = visit.errors.length > 0 || visit.page?.errorScreen !== undefined
    if (wentWrong && unavailableScripts(visit).length > 0) {
      const definitions = await this.inTime(this.evaluate(listDefinitions))
      if (definitions !== TIMED_OUT) visit.definitions = definitions
    }
    if (wentWrong) await this.traceErrors(site)
    return visit
  }

  /** Returns a JPEG of the window, in base64. */
  async screenshot(scale: number): Promise<string | undefined> {
    if ((await this.inTime(this.evaluate(finishAnimations))) === TIMED_OUT) this.breakDown('hang')

    const clip = { x: 0, y: 0, ...WINDOW, scale }
    const capture = this.session.send('Page.captureScreenshot', {
      format: 'jpeg',
      quality: 80,
      clip,
    })
    const captured = await this.inTime(ignoringFailure(capture))
    return captured === TIMED_OUT ? undefined : captured?.data
  }

  /** Gives the tab up, and ends every wait for it. The first reason stands. */
  breakDown(reason: Breakdown): void {
    this.breakdown ??= reason
    this.events.emit('breakdown')
  }

  private readonly onCrash = (): void => this.breakDown('crash')

  private async startRecording(): Promise<void> {
    const { page, session } = this
    this.chromium.browser.on('disconnected', this.onCrash)
    page.on('error', this.onCrash)
    page.on('dialog', (dialog) => void ignoringFailure(dialog.accept('2')))

    session.on('Runtime.exceptionThrown', ({ exceptionDetails }) => {
      this.record(thrownError(exceptionDetails))
    })
    session.on('Runtime.consoleAPICalled', (call) => {
      const logged = loggedError(call)
      if (logged && this.record(logged.error)) this.loggedErrors.push(logged)
    })
    this.followNavigation(page.mainFrame()._id)

    await Promise.all([
      session.send('Page.enable'),
      session.send('Runtime.enable'),
      page.evaluateOnNewDocument(watchTimers),
      page.evaluateOnNewDocument(watchScripts),
      page.evaluateOnNewDocument(watchMessages),
      page.evaluateOnNewDocument(watchBlobs),
    ])
  }

  /** Tracks the documents of the main frame. Frames inside a page may reload as they like. */
  private followNavigation(mainFrameId: string): void {
    const onLoaded = (): void => {
      // Until the first document arrives, such events are about the page before.
      if (this.documentCount === 0) return
      this.isLoading = false
      this.events.emit('loaded')
    }

    this.session.on('Page.loadEventFired', onLoaded)
    this.session.on('Page.frameRequestedNavigation', ({ frameId, disposition }) => {
      if (frameId === mainFrameId && disposition === 'currentTab') this.isLeaving = true
    })
    this.session.on('Page.frameStoppedLoading', ({ frameId }) => {
      if (frameId !== mainFrameId) return
      this.isLeaving = false
      onLoaded()
    })
    this.session.on('Page.frameNavigated', ({ frame }) => {
      if (frame.id !== mainFrameId) return
      if (this.documentCount === 0 && frame.url === 'about:blank') return
      this.isLeaving = false
      this.isLoading = true
      this.documentCount += 1
      if (this.documentCount > MAX_DOCUMENTS) this.breakDown('reload')
    })
  }

  private startVisit(): Visit {
    this.visit = emptyVisit()
    if (this.network) this.network.visit = this.visit
    this.loggedErrors = []
    this.documentCount = 0
    this.isLoading = true
    return this.visit
  }

  /** Adds an error to the visit, and returns whether it was taken. */
  private record(error: PageError): boolean {
    // The page before may report that its requests were cut off as it was left.
    if (this.documentCount === 0) return false
    if (this.visit.errors.length >= MAX_ERRORS) return false
    this.visit.errors.push(error)
    return true
  }

  /**
   * Loads the source maps, and marks the errors that the framework logged as uncaught. An error
   * boundary's screen has then taken the place of a part of the app.
   */
  private async traceErrors({ sources }: Site): Promise<void> {
    await sources.loadMaps()
    for (const { error, loggedFrom } of this.loggedErrors.splice(0)) {
      if (sources.isInFramework(loggedFrom)) error.caught = false
    }
  }

  /**
   * Waits until the current document is at rest, and returns its state. Returns undefined if
   * another document takes its place, or if it does not answer.
   */
  private async settle(site: Site): Promise<PageState | undefined> {
    const documentCount = this.documentCount
    const start = Date.now()
    let serverWait = 0
    let workWait = 0

    for (;;) {
      const roundStart = Date.now()
      await sleep(QUIET_MS)
      const roundServerWait = await this.waitForServer()
      serverWait += roundServerWait

      const state = await this.inTime(this.evaluate(readPageState))
      if (state === TIMED_OUT) {
        if (!this.network?.failHeldRequests()) this.breakDown('hang')
        return undefined
      }
      if (this.documentCount !== documentCount) return undefined
      if (this.loggedErrors.length > 0) await this.traceErrors(site)

      // A page that its server rendered looks finished while it is still starting up.
      if (state?.isWorking && workWait < WORK_WAIT_MS) {
        workWait += Date.now() - roundStart - roundServerWait
        continue
      }

      const waited = Date.now() - start - Math.min(serverWait, SERVER_WAIT_MS) - workWait
      if (this.hasSettled(state, waited)) return state ?? UNREADABLE_PAGE
    }
  }

  /** Waits for the server to answer the page's requests, and returns how long that took. */
  private async waitForServer(): Promise<number> {
    if (!this.network?.isWaiting) return 0
    const start = Date.now()
    await this.inTime(this.network.answered())
    return Date.now() - start
  }

  /** Returns whether a page that has been watched for `waited` milliseconds can be judged. */
  private hasSettled(state: PageState | undefined, waited: number): boolean {
    if (this.isLeaving && waited < BLANK_MS) return false

    const hasFailed = this.visit.errors.some(({ caught }) => !caught)
    if (waited > (hasFailed ? TIMERS_MS : BLANK_MS)) return true
    if (!state || state.blank) return false

    const { isWaiting = false, lastResponseAt = 0 } = this.network ?? {}
    const isLoading = isWaiting || state.loadingScripts > 0
    const isBusy = isLoading || Date.now() - lastResponseAt < QUIET_MS || state.timers > 0
    return !isBusy || waited > TIMERS_MS
  }

  /** Starts a navigation. `page.goto` would also wait for it, by rules that are not the check's. */
  private navigate(url: string): Promise<unknown> {
    return ignoringFailure(this.session.send('Page.navigate', { url }))
  }

  /** Runs a probe in the page. `page.evaluate` would count as a gesture, and so unlock APIs. */
  private async evaluate<T>(probe: () => T): Promise<Awaited<T> | undefined> {
    const request = { expression: `(${String(probe)})()`, returnByValue: true, awaitPromise: true }
    const response = await ignoringFailure(this.session.send('Runtime.evaluate', request))
    if (!response || response.exceptionDetails) return undefined
    return response.result.value as Awaited<T>
  }

  private async inTime<T>(step: Promise<T>): Promise<T | typeof TIMED_OUT> {
    if (this.breakdown) return TIMED_OUT

    let giveUp = (): void => undefined
    const timedOut = new Promise<typeof TIMED_OUT>((resolve) => {
      giveUp = () => resolve(TIMED_OUT)
    })
    const timer = setTimeout(giveUp, HANG_MS)
    this.events.on('breakdown', giveUp)
    try {
      return await Promise.race([step, timedOut])
    } finally {
      clearTimeout(timer)
      this.events.off('breakdown', giveUp)
    }
  }
}
