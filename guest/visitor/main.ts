// The browser check: loads the site in the working folder, route by route, and takes a picture of the first.
// The browser stays running, and each tour has a context of its own, with nothing stored in it.
import { Chromium } from './chromium'
import { emptyScratch } from './data'
import { type BrowserFinding, judge, judgeBreakdown } from './judge'
import { browserMegabytes, exhaustsMemory } from './memory'
import { lacksPage, openSite, withoutBase } from './site'
import { Tab } from './tab'

interface Job {
  browser: string
  /** A folder for the browser's own files. */
  home: string
  origin: string
  base: string
  routesInBrowser: boolean
  /** The first is pictured. Links lead to more. With none, the browser is only started. */
  routes: string[]
  mostRoutes: number
  /** The sandbox's limit. */
  memoryMb: number
  /** Of the picture, to a window of 1280 by 800. */
  scale: number
}

interface Tour {
  findings: BrowserFinding[]
  picture?: string
  /** The routes that are known and were not loaded. */
  unvisited: string[]
  /** A page broke the tab down, and so ended the tour. */
  brokeDown: boolean
}

/** Tells the server which route is being loaded, so that it knows even if the page takes this process down. */
type Announce = (route: string) => void

const ANNOUNCED_CHARS = 200

let browser: Chromium | undefined
/** Opened ahead, since a new context takes longer than a page. */
let next: Promise<Tab> | undefined

export default async function visit(job: Job, announce: Announce): Promise<Tour> {
  const chromium = (browser ??= new Chromium(job.browser, job.home))
  openSite({ base: job.base, routesInBrowser: job.routesInBrowser })
  emptyScratch()
  const tab = await (next ??= Tab.open(chromium, job.origin))
  if (tab.breakdown) throw new Error('Chromium crashed while it was idle')
  if (job.routes.length === 0) return { findings: [], unvisited: [], brokeDown: false }
  try {
    return await walk(tab, job, announce)
  } finally {
    next = tab.close().then(() => Tab.open(chromium, job.origin))
    // A failure is reported to the job that waits for this tab.
    next.catch(() => undefined)
  }
}

async function walk(tab: Tab, job: Job, announce: Announce): Promise<Tour> {
  const findings: BrowserFinding[] = []
  const routeOf = (address: string): string[] => ownRoute(address, job.origin)
  const routes = new Set(job.routes.flatMap(routeOf))
  const linked = new Set(['/'])
  let picture: string | undefined
  let visited = 0

  for (const route of routes) {
    if (lacksPage(new URL(route, job.origin))) {
      findings.push({
        severity: 'warning',
        code: 'missing_page',
        message: `The page ${route} does not exist.`,
        route,
      })
      routes.delete(route)
      continue
    }

    announce(route.slice(0, ANNOUNCED_CHARS))
    const megabytesBefore = browserMegabytes()
    const visit = await tab.load(job.base + route)
    for (const link of visit.look?.links.flatMap(routeOf) ?? [])
      [routes, linked].forEach((set) => set.add(link))
    for (const finding of judge(visit, route, linked.has(route), job.origin))
      addOnce(findings, finding)
    if (visited === 0 && visit.look) picture = await tab.picture(job.scale)
    const blobBytes = visit.look?.blobBytes ?? 0
    if (!tab.breakdown && (await exhaustsMemory(megabytesBefore, blobBytes, job.memoryMb)))
      tab.breakDown('memory')
    visited += 1

    if (tab.breakdown) findings.push(judgeBreakdown(tab.breakdown, route))
    if (tab.breakdown || visited >= job.mostRoutes) break
  }
  return { findings, picture, unvisited: [...routes].slice(visited), brokeDown: !!tab.breakdown }
}

/** A fault that several pages share is listed once, at its gravest. */
function addOnce(findings: BrowserFinding[], finding: BrowserFinding): void {
  const same = findings.findIndex(
    ({ message, path, line }) =>
      message === finding.message && path === finding.path && line === finding.line,
  )
  if (same < 0) findings.push(finding)
  else if (finding.severity === 'error' && findings[same]?.severity !== 'error')
    findings[same] = finding
}

/** None for another host, a file or a place on a page. */
function ownRoute(address: string, origin: string): string[] {
  const url = URL.canParse(address, origin) ? new URL(address, origin) : undefined
  if (
    url?.origin !== origin ||
    url.pathname.startsWith('/_auth/') ||
    /\.(?!html$)[a-z]\w{1,4}$/i.test(url.pathname)
  )
    return []
  return [
    withoutBase(url).replace(/\/index\.html$/, '/') +
      url.search +
      (url.hash.startsWith('#/') && url.hash !== '#/' ? url.hash : ''),
  ]
}
