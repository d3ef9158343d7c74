// Decides what a visit says about the app, and what it says only about a browser with no network.
import type { Finding } from '../finding'
import { MissingScripts, undefinedName } from './missing'
import { locate, withoutBase } from './site'
import { type Breakdown, isData, type Thrown, type Visit } from './tab'

/** Errors of a machine with no screen, devices, permissions or user. */
const HEADLESS =
  /WebGL context|WebGPU|Geolocation|NotAllowedError|user (gesture|activation)|device not found|ResizeObserver loop|ServiceWorker/i
const LOADING = /^(NetworkError|NotSupportedError|AbortError)/
/** React renders the page again, and goes on. */
const HYDRATION = /React error #4(18|23|25)\b/

const MEMORY_CAUSE =
  'It makes very large or very many canvases, images, Blobs or arrays, or collects data without end.'

const CAUSES: [RegExp, string][] = [
  [
    /React error #130\b/,
    'A component is undefined where it is rendered: its import or its export is wrong.',
  ],
  [
    /React error #31\b/,
    'An object is rendered as a child. Render its fields, or turn it into text.',
  ],
  [
    /React error #(185|301)\b/,
    'State is set during every render, or by an effect that depends on it.',
  ],
  [
    /React error #(300|310|321)\b/,
    'A hook is called conditionally, after an early return, or outside a component.',
  ],
  [/React error #299\b/, 'The element that React renders into is not in index.html.'],
  [
    /<Router>|useContext\(.*null|Cannot destructure property 'basename'/,
    'A hook or a link is used outside its router or provider.',
  ],
  [/allocation failed|out of memory/i, 'The page asks for more memory than a browser has to give.'],
  [/is not defined/, 'The name is used, but is neither declared nor imported.'],
  [
    /before initialization/,
    'The value is used above its declaration, or two files import each other.',
  ],
  [
    /properties of null/,
    'An element was looked for that the page does not have yet or at all, or a value is still null.',
  ],
  [/properties of undefined/, 'A value is used before it is set, or under a wrong name.'],
]

export interface BrowserFinding extends Finding {
  /**
   * A name that is not defined, and was put down to a missing script whose address does not bear it out.
   * The server has the app's source, and makes this an error if the name is a misspelling of one declared there.
   */
  doubtfulName?: string
}

export function judge(
  visit: Visit,
  route: string,
  linked: boolean,
  origin: string,
): BrowserFinding[] {
  const { thrown, missing, foreign, look } = visit
  const findings: BrowserFinding[] = []
  const unchecked = (message: string): Finding => ({
    severity: 'warning',
    code: 'could_not_check',
    message,
    route,
  })
  const lacking = foreign.filter(({ replaced }) => !replaced)
  const lacksContent = lacking.some(
    ({ type }) => type === 'Script' || type === 'Document' || isData(type),
  )
  const missingScripts = new MissingScripts(visit, origin)

  for (const host of new Set(foreign.map(({ url }) => url.host))) {
    const message = `What the app loads from ${host} could not be checked: the check has no network.`
    findings.push({ severity: 'info', code: 'could_not_check', message })
  }

  let hasExcusedError = false
  let hasOwnError = false
  for (const error of thrown) {
    const place = { route, ...locate(error.frames, origin) }
    const ofLoading =
      lacking.length > 0 &&
      (LOADING.test(error.message) ||
        error.kind.endsWith('Event') ||
        lacking.some(({ url }) => error.message.includes(url.href)))
    const ofDevices = error.kind !== 'ReferenceError' && HEADLESS.test(error.message)

    if (ofLoading || ofDevices || missingScripts.explain(error, hasExcusedError)) {
      const name = undefinedName(error.message)
      const wouldFail = !error.caught || look?.blank
      findings.push({
        ...unchecked(
          `This error may only come from the check's lack of a network or devices: ${error.message}`,
        ),
        ...place,
        doubtfulName: name && wouldFail && !missingScripts.areNamed(name) ? name : undefined,
      })
      hasExcusedError = true
    } else if (HYDRATION.test(error.message)) {
      findings.push({ severity: 'warning', code: 'logged_error', message: error.message, ...place })
    } else if (error.caught) {
      findings.push({ severity: 'warning', code: 'logged_error', message: error.message, ...place })
      hasOwnError = true
    } else {
      const cause = causeOf(error, origin)
      findings.push({
        severity: 'error',
        code: 'runtime_error',
        message: error.message,
        cause,
        ...place,
      })
      hasOwnError = true
    }
  }

  for (const { url, type } of missing.filter(
    ({ url }) => withoutBase(url) !== '/favicon.ico' && !url.searchParams.has('_rsc'),
  )) {
    const message = `The page loads ${withoutBase(url)}, which does not exist.`
    findings.push({
      severity: type === 'Script' ? 'error' : 'warning',
      code: 'missing_file',
      message,
      route,
    })
  }

  // A route that nothing links to may have been misread from the source.
  const severity = linked ? 'error' : 'warning'
  if (look?.errorScreen) {
    const message = `The page ${route} shows the router's error screen: ${look.errorScreen}`
    const isUnmatched = look.errorScreen.startsWith('404')
    const cause = isUnmatched ? 'No route matches it.' : 'Its component or its loader throws.'
    // A loader's error is shown, and never logged.
    const shown = { message: look.errorScreen, kind: '', frames: [], caught: false }
    const isExcused = !isUnmatched && (hasExcusedError || missingScripts.explain(shown, false))
    findings.push(
      isExcused ? unchecked(message) : { severity, code: 'error_screen', message, route, cause },
    )
  } else if (look?.blank && (hasExcusedError || (lacksContent && !hasOwnError))) {
    findings.push(
      unchecked(`The page ${route} is blank, perhaps for want of a network or devices.`),
    )
  } else if (look?.blank) {
    const failed = hasOwnError || findings.some(({ severity }) => severity === 'error')
    const cause = failed
      ? 'An error stops it from rendering.'
      : 'Nothing is rendered, or no route matches it.'
    findings.push({
      severity,
      code: 'blank_page',
      message: `The page ${route} is blank.`,
      route,
      cause,
    })
  }
  return findings
}

/** The error of a page that broke its tab down. Nothing from another host excuses that. */
export function judgeBreakdown(breakdown: Breakdown, route: string): Finding {
  const faults = {
    hang: {
      code: 'page_hangs',
      message: `The page ${route} stops responding.`,
      cause: 'A loop never ends, or the page runs out of memory.',
    },
    crash: {
      code: 'page_crashes',
      message: `The page ${route} crashes the browser.`,
      cause: MEMORY_CAUSE,
    },
    memory: {
      code: 'out_of_memory',
      message: `The page ${route} uses up the browser's memory.`,
      cause: MEMORY_CAUSE,
    },
    reload: {
      code: 'reload_loop',
      message: `The page ${route} reloads or redirects without end.`,
      cause:
        'It calls location.reload() or changes location on every load, and nothing stops that the next time.',
    },
  }
  return { severity: 'error', route, ...faults[breakdown] }
}

function causeOf({ message }: Thrown, origin: string): string {
  const insecure = origin.startsWith('http:') && !/[./]localhost(:\d+)?$/.test(origin)
  if (
    insecure &&
    /randomUUID|subtle|digest|clipboard|writeText|serviceWorker|getUserMedia/.test(message)
  ) {
    return 'Browsers offer this API only on https or localhost, and this app is served over plain http. Do without it.'
  }
  return (
    CAUSES.find(([pattern]) => pattern.test(message))?.[1] ??
    'This code throws while the page loads.'
  )
}
