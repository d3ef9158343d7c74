// The browser check's entry point. Chromium stays running from one job to the next, and each job
// gets a new browser context, so nothing that a page stored is seen again.
import { Chromium } from './browser/chromium'
import { Tab } from './browser/tab'
import { type AnnounceRoute, crawl } from './crawl'
import type { VisitorJob, VisitorReport } from '../generated/visitor'
import { Site } from './site/site'

let chromium: Promise<Chromium> | undefined
/** The next job's tab. It is opened ahead, since a new context takes longer than a page. */
let nextTab: Promise<Tab> | undefined

/** Loads the job's routes, and reports what is wrong with them. */
export default async function check(
  job: VisitorJob,
  announce: AnnounceRoute,
): Promise<VisitorReport> {
  const browser = await (chromium ??= Chromium.launch(job.browser, job.home))
  const tab = await (nextTab ??= Tab.open(browser))
  if (tab.breakdown) throw new Error('Chromium crashed while it was idle')
  if (job.routes.length === 0) return { findings: [], unvisited: [], brokeDown: false }

  const site = new Site(job)
  try {
    await tab.connectTo(site)
    return await crawl(tab, site, job, announce)
  } finally {
    site.close()
    if (job.staysWarm) {
      nextTab = tab.close().then(() => Tab.open(browser))
      // A failure is reported to the job that waits for this tab.
      nextTab.catch(() => undefined)
    }
  }
}
