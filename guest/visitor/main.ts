// The browser check: loads the site in the working folder, route by route, and takes a picture of the first.
// Takes a `Job` from the file named first, and writes a `Tour` over it.
import fs from 'node:fs'
import type { Finding } from '../finding'
import { Chromium } from './chromium'
import { judge } from './judge'
import { lacksPage } from './site'
import { Tab } from './tab'

interface Job {
  browser: string
  origin: string
  /** The first is pictured. Links lead to more. */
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

const jobFile = process.argv[2] ?? ''
const job = JSON.parse(fs.readFileSync(jobFile, 'utf8')) as Job
const deadline = Date.now() + job.milliseconds
const tab = await Tab.open(new Chromium(job.browser), job.origin)
const tour: Tour = { findings: [], visited: 0, omitted: 0 }
const routes = new Set(job.routes.flatMap(routeOf))
const linked = new Set(['/'])

/** None for another host, a file or a place on a page. */
function routeOf(address: string): string[] {
  const url = URL.canParse(address, job.origin) ? new URL(address, job.origin) : undefined
  if (url?.origin !== job.origin || /\.(?!html$)[a-z]\w{1,4}$/i.test(url.pathname)) return []
  return [
    url.pathname.replace(/\/index\.html$/, '/') +
      url.search +
      (url.hash.startsWith('#/') && url.hash !== '#/' ? url.hash : ''),
  ]
}

for (const route of routes) {
  if (lacksPage(new URL(route, job.origin))) {
    const message = `The page ${route} does not exist, so the front page is shown in its place.`
    tour.findings.push({ severity: 'warning', code: 'missing_page', message, route })
    routes.delete(route)
    continue
  }
  const visit = await tab.load(route)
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
fs.writeFileSync(jobFile, JSON.stringify(tour))
process.exit(0)
