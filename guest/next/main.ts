// Saves the pages of a Next.js app that cannot be exported, by running the server that it built.
//
// It runs as a command after `next build`, with a folder as its argument. It writes the site to
// `site` in that folder, and the pages that failed to `failed-pages.json`.
import fs from 'node:fs'
import path from 'node:path'
import { reportFailedPages, savePages, writeSiteFile } from '../prerender/pages'
import { render, type Rendered } from './render'
import { fill, likelyValues, readRoutes, readSources, withPlaceholders } from './routes'
import { NextServer } from './server'

/** It throws so that the browser check notices a page which a change has broken. */
const NEEDS_SERVER_PAGE = `<!doctype html>
<title>This page needs a server</title>
<p style="font: 1rem system-ui; margin: 3rem">This page needs a server, which does not run here.</p>
<script>throw new Error('This page could not be rendered while the app was built.')</script>
`

/** How many values are tried for all routes with parameters together. */
const MAX_TRIES = 150

const outDir = process.argv[2] ?? ''
const site = path.join(outDir, 'site')
const base = process.env.BASE_PATH ?? ''

function save(page: Rendered | undefined): string | undefined {
  for (const [address, contents] of page?.files ?? []) writeSiteFile(site, address, contents)
  return page?.html
}

/** Saves a page. One that fails gets a page that says so, since a 404 would mislead. */
async function savePage(server: NextServer, route: string): Promise<string | undefined> {
  try {
    return save(await render(server, route, base))
  } catch (error) {
    writeSiteFile(site, route === '/' ? '/index.html' : `${route}.html`, NEEDS_SERVER_PAGE)
    throw error
  }
}

/** Returns what a page shows and hands to its scripts, to compare it with another. */
function contentOf({ html = '', payload = '' }: Rendered): string {
  const text = html.replace(/<script[^]*?<\/script>|<[^>]*>/g, '')
  // A payload may hold ids that differ for each request.
  return text + payload.replace(/"[\w-]{21,22}"/g, '')
}

/** Tries likely values for a route, and returns the addresses that have a page of their own. */
async function findOwnPages(server: NextServer, pattern: string, tries: number): Promise<string[]> {
  if (pattern.split('/[').length > 2) return []

  const generic = await render(server, withPlaceholders(pattern), base).catch(() => null)
  const routes: string[] = []
  for (const value of likelyValues(pattern, readSources()).slice(0, tries)) {
    const route = fill(pattern, () => value)
    const page = await render(server, route, base).catch(() => null)
    // A route that fails for two values needs its database for all of them.
    if (page === null && generic === null) break

    const expected = generic && contentOf(generic).replace(/appkiln\d+param/g, value)
    if (page && contentOf(page) !== expected) routes.push(route)
  }
  return routes
}

async function saveNotFoundPage(server: NextServer): Promise<void> {
  const hasAppRouter = fs.existsSync('.next/server/app')
  const response = await server.fetch(hasAppRouter ? '/_not-found' : '/404')
  const html = response.status === 404 ? await response.text() : '<!doctype html><h1>404</h1>'
  writeSiteFile(site, '/404.html', html)
}

fs.mkdirSync(site, { recursive: true })
if (fs.existsSync('public')) fs.cpSync('public', site, { recursive: true })
fs.cpSync('.next/static', path.join(site, '_next/static'), { recursive: true })

const server = await NextServer.start(base)
const { fixed, dynamic } = readRoutes()
const routes = [...fixed, ...dynamic.map(withPlaceholders)]
for (const pattern of dynamic) {
  routes.push(...(await findOwnPages(server, pattern, Math.ceil(MAX_TRIES / dynamic.length))))
}

const failed = await savePages(routes, base, (route) => savePage(server, route))
await saveNotFoundPage(server)

for (const page of failed) {
  page.route = dynamic.find((pattern) => withPlaceholders(pattern) === page.route) ?? page.route
}
reportFailedPages(outDir, failed)
process.exit()
