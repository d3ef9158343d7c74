// Goes through a site's routes, and those that they link to, and collects the findings.
import { browserMegabytes, exhaustsMemory } from './browser/memory'
import type { Tab } from './browser/tab'
import { addOnce, breakdownFinding, missingPageFinding } from './judge/findings'
import { judge } from './judge/judge'
import type { BrowserFinding, VisitorJob, VisitorReport } from '../generated/visitor'
import { routesOf } from './site/routes'
import type { Site } from './site/site'

/** Tells the server which route is loading, in case the page takes this process down. */
export type AnnounceRoute = (route: string) => void

const ANNOUNCED_CHARS = 200

/** Loads routes until all are seen, the job's limit is reached or a page breaks the tab. */
export async function crawl(
  tab: Tab,
  site: Site,
  job: VisitorJob,
  announce: AnnounceRoute,
): Promise<VisitorReport> {
  const findings: BrowserFinding[] = []
  const routes = new Set(routesOf(job.routes, site))
  const linkedRoutes = new Set(['/'])
  let picture: string | undefined
  let visitedCount = 0

  // The loop also reaches the routes that are added while it runs.
  for (const route of routes) {
    if (await site.lacksPage(route)) {
      findings.push(missingPageFinding(route))
      routes.delete(route)
      continue
    }

    announce(route.slice(0, ANNOUNCED_CHARS))
    const megabytesBefore = browserMegabytes()
    const visit = await tab.load(site, route)
    const { page } = visit

    for (const link of routesOf(page?.links ?? [], site)) {
      routes.add(link)
      linkedRoutes.add(link)
    }
    for (const finding of judge(visit, route, linkedRoutes.has(route), site.sources)) {
      addOnce(findings, finding)
    }
    if (visitedCount === 0 && page) picture = await tab.screenshot(job.scale)
    visitedCount += 1

    const blobBytes = page?.blobBytes ?? 0
    if (!tab.breakdown && (await exhaustsMemory(megabytesBefore, blobBytes, job.memoryMb))) {
      tab.breakDown('memory')
    }
    if (tab.breakdown) findings.push(breakdownFinding(tab.breakdown, route))
    if (tab.breakdown || visitedCount >= job.maxRoutes) break
  }

  const unvisited = [...routes].slice(visitedCount)
  return { findings, picture, unvisited, brokeDown: tab.breakdown !== undefined }
}
