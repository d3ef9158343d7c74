// Turns an app that renders on a server into static files, by asking it for one page after another.
//
// The pages are what an anonymous visitor gets with no query, at the time of the build.
import fs from 'node:fs'
import path from 'node:path'
import type { FailedPage } from '../generated/prerender'

/** Keeps an app with endless links, such as a calendar, within the limit on a site's files. */
const MAX_PAGES = 500
/** Matches a file's extension. */
const FILE_EXTENSION = /\.[a-z]\w{1,4}$/i

/** Saves the page at a route, and returns its HTML if it has any. It throws if the page fails. */
export type SavePage = (route: string) => Promise<string | undefined>

/** Saves the pages at `routes` and those that they link to. Returns the ones that failed. */
export async function savePages(
  routes: string[],
  base: string,
  savePage: SavePage,
): Promise<FailedPage[]> {
  const queue = new Set(routes)
  const failed: FailedPage[] = []
  let count = 0

  // The loop also reaches the routes that are added while it runs.
  for (const route of queue) {
    if (++count > MAX_PAGES) {
      failed.push({ route, reason: `Only ${MAX_PAGES} pages are rendered ahead of time.` })
      break
    }

    try {
      const html = await savePage(route)
      for (const link of linkedRoutes(html ?? '', base)) queue.add(link)
    } catch (error) {
      failed.push({ route, reason: error instanceof Error ? error.message : String(error) })
    }
  }
  return failed
}

/** Returns the routes of the app that a page links to, with no query and no slash at the end. */
export function linkedRoutes(html: string, base: string): string[] {
  const routes: string[] = []
  for (const [, href = ''] of html.matchAll(/<a\s[^>]*?href="(\/(?!\/)[^"?#]*)/g)) {
    const route = routeOf(href.replaceAll('&amp;', '&').replaceAll('&#x27;', "'"), base)
    if (!FILE_EXTENSION.test(route)) routes.push(route)
  }
  return routes
}

/** Returns the path of an address within the app, with no slash at its end. */
export function routeOf(address: string, base: string): string {
  const { pathname } = new URL(address, 'http://localhost')
  const isUnderBase = `${pathname}/`.startsWith(`${base}/`)
  return pathname.slice(isUnderBase ? base.length : 0).replace(/\/+$/, '') || '/'
}

/** Returns a page that sends the browser on to `location`. */
export function redirectPage(location: string): string {
  const url = new URL(location, 'http://localhost')
  const isOwn = url.hostname === 'localhost' || url.hostname === '127.0.0.1'
  const target = isOwn ? url.pathname + url.search + url.hash : url.href
  const escaped = target.replaceAll('&', '&amp;').replaceAll('"', '&quot;')

  return `<!doctype html>
<title>Redirecting</title>
<meta http-equiv="refresh" content="0; url=${escaped}">
<a href="${escaped}">Continue</a>
`
}

/** Writes a file of the site. `address` is its path in a URL. */
export function writeSiteFile(site: string, address: string, contents: string | Buffer): void {
  const file = path.join(site, path.resolve('/', decodeURIComponent(address)))
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, contents)
}

/** Tells the server which pages could not be rendered. */
export function reportFailedPages(outDir: string, pages: FailedPage[]): void {
  fs.writeFileSync(path.join(outDir, 'failed-pages.json'), JSON.stringify(pages))
}
