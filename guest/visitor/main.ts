// The browser check: loads the site in the working folder, route by route, and takes a picture of the first.
// The browser stays running, and each tour has a context of its own, with nothing stored in it.
import type { Finding } from '../finding'
import { Chromium } from './chromium'
import { emptyScratch } from './data'
import { judge } from './judge'
import { lacksPage, openSite, withoutBase } from './site'
import { Tab } from './tab'

interface Job {
  browser: string
  origin: string
  base: string
  routesInBrowser: boolean
  /** The first is pictured. Links lead to more. With none, the browser is only started. */
  routes: string[]
  mostRoutes: number
  /** No further route is started after this. */
  milliseconds: number
  /** Of the picture, to a window of 1280 by 800. */
  scale: number
}

interface Tour {
  findings: Finding[]
  picture?: string
  visited: number
  omitted: number
}

let browser: Chromium | undefined
/** Opened ahead, since a new context takes longer than a page. */
let next: Promise<Tab> | undefined

export default async function visit(job: Job): Promise<Tour> {
  const chromium = (browser ??= new Chromium(job.browser))
  openSite({ base: job.base, routesInBrowser: job.routesInBrowser })
  emptyScratch()
  const tab = await (next ??= Tab.open(chromium, job.origin))
  if (job.routes.length === 0) return { findings: [], visited: 0, omitted: 0 }
  try {
    return await walk(tab, job)
  } finally {
    next = tab.close().then(() => Tab.open(chromium, job.origin))
  }
}

async function walk(tab: Tab, job: Job): Promise<Tour> {
  const deadline = Date.now() + job.milliseconds
  const tour: Tour = { findings: [], visited: 0, omitted: 0 }
  const routeOf = (address: string): string[] => ownRoute(address, job.origin)
  const routes = new Set(job.routes.flatMap(routeOf))
  const linked = new Set(['/'])
  for (const route of routes) {
    if (lacksPage(new URL(route, job.origin))) {
      const message = `The page ${route} does not exist.`
      tour.findings.push({ severity: 'warning', code: 'missing_page', message, route })
      routes.delete(route)
      continue
    }
    const visit = await tab.load(job.base + route)
    for (const link of visit.look?.links.flatMap(routeOf) ?? []) [routes, linked].forEach((set) => set.add(link))
    for (const finding of judge(visit, route, linked.has(route), job.origin)) {
      const same = tour.findings.findIndex(
        ({ message, path, line }) => message === finding.message && path === finding.path && line === finding.line,
      )
      if (same < 0) tour.findings.push(finding)
      else if (finding.severity === 'error' && tour.findings[same]?.severity !== 'error') tour.findings[same] = finding
    }
    if (tour.visited++ === 0 && visit.look) tour.picture = await tab.picture(job.scale)
    if (!visit.look || tour.visited >= job.mostRoutes || Date.now() > deadline) break
  }
  tour.omitted = routes.size - tour.visited
  return tour
}

/** None for another host, a file or a place on a page. */
function ownRoute(address: string, origin: string): string[] {
  const url = URL.canParse(address, origin) ? new URL(address, origin) : undefined
  if (url?.origin !== origin || url.pathname.startsWith('/_auth/') || /\.(?!html$)[a-z]\w{1,4}$/i.test(url.pathname))
    return []
  return [
    withoutBase(url).replace(/\/index\.html$/, '/') +
      url.search +
      (url.hash.startsWith('#/') && url.hash !== '#/' ? url.hash : ''),
  ]
}
