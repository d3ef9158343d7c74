// Decides what a visit says about the app, and what it says only about a browser with no network.
import type { Finding } from '../finding'
import { locate, withoutBase } from './site'
import { isData, type Thrown, type Visit } from './tab'

/** Errors of a machine with no screen, devices, permissions or user. */
const HEADLESS =
  /WebGL context|WebGPU|Geolocation|NotAllowedError|user (gesture|activation)|device not found|ResizeObserver loop|ServiceWorker/i
const LOADING = /^(NetworkError|NotSupportedError|AbortError)/
/** React renders the page again, and goes on. */
const HYDRATION = /React error #4(18|23|25)\b/

const CAUSES: [RegExp, string][] = [
  [/React error #130\b/, 'A component is undefined where it is rendered: its import or its export is wrong.'],
  [/React error #31\b/, 'An object is rendered as a child. Render its fields, or turn it into text.'],
  [/React error #(185|301)\b/, 'State is set during every render, or by an effect that depends on it.'],
  [/React error #(300|310|321)\b/, 'A hook is called conditionally, after an early return, or outside a component.'],
  [/React error #299\b/, 'The element that React renders into is not in index.html.'],
  [
    /<Router>|useContext\(.*null|Cannot destructure property 'basename'/,
    'A hook or a link is used outside its router or provider.',
  ],
  [/is not defined/, 'The name is used, but is neither declared nor imported.'],
  [/before initialization/, 'The value is used above its declaration, or two files import each other.'],
  [
    /properties of null/,
    'An element was looked for that the page does not have yet or at all, or a value is still null.',
  ],
  [/properties of undefined/, 'A value is used before it is set, or under a wrong name.'],
]

export function judge(visit: Visit, route: string, linked: boolean, origin: string): Finding[] {
  const { thrown, missing, foreign, look } = visit
  const findings: Finding[] = []
  const unchecked = (message: string): Finding => ({ severity: 'warning', code: 'could_not_check', message, route })
  const lacking = foreign.filter(({ replaced }) => !replaced)
  const lacksCode = lacking.some(({ type }) => type === 'Script')
  const lacksContent = lacking.some(({ type }) => type === 'Script' || type === 'Document' || isData(type))

  for (const host of new Set(foreign.map(({ url }) => url.host))) {
    const message = `What the app loads from ${host} could not be checked: the check has no network.`
    findings.push({ severity: 'info', code: 'could_not_check', message })
  }
  let excused = lacksContent
  for (const error of thrown) {
    const place = { route, ...locate(error.frames, origin) }
    const ofLoading =
      lacking.length > 0 &&
      (LOADING.test(error.message) ||
        error.kind.endsWith('Event') ||
        lacking.some(({ url }) => error.message.includes(url.href)))
    if (lacksCode || ofLoading || (error.kind !== 'ReferenceError' && HEADLESS.test(error.message))) {
      findings.push({
        ...unchecked(`This error may only come from the check's lack of a network or devices: ${error.message}`),
        ...place,
      })
      excused = true
    } else if (error.caught || HYDRATION.test(error.message)) {
      findings.push({ severity: 'warning', code: 'logged_error', message: error.message, ...place })
    } else {
      findings.push({
        severity: 'error',
        code: 'runtime_error',
        message: error.message,
        cause: causeOf(error, origin),
        ...place,
      })
    }
  }
  for (const { url, type } of missing.filter(
    ({ url }) => withoutBase(url) !== '/favicon.ico' && !url.searchParams.has('_rsc'),
  )) {
    const message = `The page loads ${withoutBase(url)}, which does not exist.`
    findings.push({ severity: type === 'Script' ? 'error' : 'warning', code: 'missing_file', message, route })
  }

  if (!look) {
    const cause = 'A loop never ends, or the page runs out of memory.'
    const hang: Finding = { severity: 'error', code: 'page_hangs', message: 'The page stops responding.', route, cause }
    findings.push(excused ? unchecked('The page stops responding, perhaps for want of a network.') : hang)
  } else if (look.errorScreen) {
    const cause = look.errorScreen.startsWith('404') ? 'No route matches it.' : 'Its component or its loader throws.'
    const shown: Finding = {
      severity: linked ? 'error' : 'warning',
      code: 'error_screen',
      message: `The page ${route} shows the router's error screen: ${look.errorScreen}`,
      route,
      cause,
    }
    findings.push(excused ? unchecked(shown.message) : shown)
  } else if (look.blank) {
    const failed = findings.some(({ severity }) => severity === 'error')
    const cause = failed ? 'An error stops it from rendering.' : 'Nothing is rendered, or no route matches it.'
    // A route that nothing links to may have been misread from the source.
    const blank: Finding = {
      severity: linked ? 'error' : 'warning',
      code: 'blank_page',
      message: `The page ${route} is blank.`,
      route,
      cause,
    }
    findings.push(excused ? unchecked(`The page ${route} is blank, perhaps for want of a network or devices.`) : blank)
  }
  return findings
}

function causeOf({ message }: Thrown, origin: string): string {
  const insecure = origin.startsWith('http:') && !/[./]localhost(:\d+)?$/.test(origin)
  if (insecure && /randomUUID|subtle|digest|clipboard|writeText|serviceWorker|getUserMedia/.test(message)) {
    return 'Browsers offer this API only on https or localhost, and this app is served over plain http. Do without it.'
  }
  return CAUSES.find(([pattern]) => pattern.test(message))?.[1] ?? 'This code throws while the page loads.'
}
