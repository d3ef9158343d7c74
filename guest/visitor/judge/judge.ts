// Decides what a visit says about the app, and what it says only about a browser with no network.
import type { BrowserFinding } from '../../generated/visitor'
import { pathWithinApp } from '../site/routes'
import type { Sources } from '../site/sources'
import type { ExternalRequest, PageError, Visit } from '../visit'
import { causeOf } from './causes'
import { MissingScripts, undefinedName } from './missingScripts'
import { oldHostOf } from './oldHosts'

/** Matches the errors of a machine with no screen, devices, permissions or user. */
const HEADLESS_ERROR =
  /WebGL context|WebGPU|Geolocation|NotAllowedError|user (gesture|activation)|device not found|ResizeObserver loop|ServiceWorker/i
const LOADING_ERROR = /^(NetworkError|NotSupportedError|AbortError)/
/** After these, React renders the page again and goes on. */
const HYDRATION_ERROR = /React error #4(18|19|22|23|25)\b/
/** The resource types without which a page may have nothing to show. */
const CONTENT_TYPES = ['Script', 'Document', 'Fetch', 'XHR']

/**
 * Returns the findings of a visit to `route`. A route that nothing links to may have been misread
 * from the source, so unless `isLinked`, an empty page there is only a warning.
 */
export function judge(
  visit: Visit,
  route: string,
  isLinked: boolean,
  sources: Sources,
): BrowserFinding[] {
  const verdict = new Verdict(visit, route, isLinked, sources)
  verdict.addExternalHosts()
  for (const error of visit.errors) verdict.addError(error)
  verdict.addMissingFiles()
  verdict.addServerCalls()

  if (visit.page?.errorScreen) verdict.addErrorScreen(visit.page.errorScreen)
  else if (visit.page?.blank) verdict.addBlankPage()
  return verdict.findings
}

/** The findings of one visit so far. Earlier ones bear on how later ones are judged. */
class Verdict {
  readonly findings: BrowserFinding[] = []
  /** The requests to other hosts that got no answer. */
  private readonly unanswered: ExternalRequest[]
  private readonly missingScripts: MissingScripts
  private readonly emptyPageSeverity: 'error' | 'warning'
  /** Whether an error was put down to the check's lack of a network or devices. */
  private hasExcusedError = false
  private hasOwnError = false

  constructor(
    private readonly visit: Visit,
    private readonly route: string,
    isLinked: boolean,
    private readonly sources: Sources,
  ) {
    this.unanswered = visit.external.filter(({ replaced }) => !replaced)
    this.missingScripts = new MissingScripts(visit, sources)
    this.emptyPageSeverity = isLinked ? 'error' : 'warning'
  }

  addExternalHosts(): void {
    for (const host of new Set(this.visit.external.map(({ url }) => url.host))) {
      const message = `What the app loads from ${host} could not be checked: the check has no network.`
      this.findings.push({ severity: 'info', code: 'could_not_check', message })
    }
  }

  addError(error: PageError): void {
    const { message } = error
    const place = { route: this.route, ...this.sources.locate(error.frames) }

    if (this.isExcused(error)) {
      const excuse = "This error may only come from the check's lack of a network or devices"
      const doubtfulName = this.doubtfulName(error)
      this.findings.push({ ...this.unchecked(`${excuse}: ${message}`), ...place, doubtfulName })
      this.hasExcusedError = true
    } else if (HYDRATION_ERROR.test(message)) {
      this.findings.push({ severity: 'warning', code: 'logged_error', message, ...place })
    } else if (error.caught) {
      this.findings.push({ severity: 'warning', code: 'logged_error', message, ...place })
      this.hasOwnError = true
    } else {
      const cause = causeOf(message, this.sources.site.origin)
      this.findings.push({ severity: 'error', code: 'runtime_error', message, cause, ...place })
      this.hasOwnError = true
    }
  }

  addMissingFiles(): void {
    for (const { url, type } of this.visit.missing) {
      const path = pathWithinApp(url, this.sources.site.base)
      // The browser asks for the first by itself, and Next.js prefetches the second.
      if (path === '/favicon.ico' || url.searchParams.has('_rsc')) continue

      const oldHost = oldHostOf(path)
      if (oldHost) {
        const message = `The page loads ${path}, which only ${oldHost} serves. It runs without that.`
        if (type === 'Script') this.findings.push({ severity: 'info', code: 'old_host', message })
        continue
      }

      this.findings.push({
        severity: type === 'Script' ? 'error' : 'warning',
        code: 'missing_file',
        message: `The page loads ${path}, which does not exist.`,
        route: this.route,
      })
    }
  }

  addServerCalls(): void {
    const { route } = this
    const paths = this.visit.serverCalls
      .map((url) => pathWithinApp(url, this.sources.site.base))
      .filter((path) => !oldHostOf(path))
      // A server function's address is a hash, which tells the reader nothing.
      .map((path) => (path.startsWith('/_serverFn/') ? 'a server function' : path))
    if (paths.length === 0) return

    const calls = [...new Set(paths)].sort().join(', ')
    const message = `The page ${route} calls ${calls}, but no server code runs here.`
    this.findings.push({ severity: 'warning', code: 'server_call', message, route })
  }

  addErrorScreen(text: string): void {
    const { route, emptyPageSeverity: severity } = this
    const message = `The page ${route} shows the router's error screen: ${text}`
    const isUnmatched = text.startsWith('404')

    // A loader's error is shown, and never logged.
    const shownError = { message: text, className: '', frames: [], caught: false }
    if (!isUnmatched && (this.hasExcusedError || this.missingScripts.explain(shownError, false))) {
      this.findings.push(this.unchecked(message))
      return
    }

    const cause = isUnmatched ? 'No route matches it.' : 'Its component or its loader throws.'
    this.findings.push({ severity, code: 'error_screen', message, route, cause })
  }

  addBlankPage(): void {
    const { route, emptyPageSeverity: severity } = this
    const lacksContent = this.unanswered.some(({ type }) => CONTENT_TYPES.includes(type))
    if (this.hasExcusedError || (lacksContent && !this.hasOwnError)) {
      const message = `The page ${route} is blank, perhaps for want of a network or devices.`
      this.findings.push(this.unchecked(message))
      return
    }

    const hasFailed = this.hasOwnError || this.findings.some(({ severity }) => severity === 'error')
    const cause = hasFailed
      ? 'An error stops it from rendering.'
      : 'Nothing is rendered, or no route matches it.'
    const message = `The page ${route} is blank.`
    this.findings.push({ severity, code: 'blank_page', message, route, cause })
  }

  /** Returns whether the error may come from the check's lack of a network or devices. */
  private isExcused(error: PageError): boolean {
    const { message, className } = error
    const isFailedLoad =
      LOADING_ERROR.test(message) ||
      className.endsWith('Event') ||
      this.unanswered.some(({ url }) => message.includes(url.href))

    if (this.unanswered.length > 0 && isFailedLoad) return true
    if (className !== 'ReferenceError' && HEADLESS_ERROR.test(message)) return true
    return this.missingScripts.explain(error, this.hasExcusedError)
  }

  /** Returns the undefined name of an excused error, unless a script's address bears it out. */
  private doubtfulName({ message, caught }: PageError): string | undefined {
    const name = undefinedName(message)
    const wouldFail = !caught || this.visit.page?.blank
    return name && wouldFail && !this.missingScripts.areNamed(name) ? name : undefined
  }

  private unchecked(message: string): BrowserFinding {
    return { severity: 'warning', code: 'could_not_check', message, route: this.route }
  }
}
