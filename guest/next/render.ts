// Asks a Next.js server for one route, and describes the files that stand for its answer.
import { redirectPage, routeOf } from '../prerender/pages'
import type { NextServer } from './server'

/** A page that has begun to stream reports its errors in its payload, and not by its status. */
const STREAMED_NOT_FOUND = /:E\{"digest":"NEXT_(NOT_FOUND|HTTP_ERROR_FALLBACK)/
const STREAMED_ERROR = /:E\{"digest":"\d/

export interface Rendered {
  /** The contents of each file, by its address. */
  files: Map<string, string | Buffer>
  html?: string
  /** What the App Router fetches when a link leads to the page. */
  payload?: string
}

/** Renders a route. It returns nothing if there is no such page, and throws if the page fails. */
export async function render(
  server: NextServer,
  route: string,
  base: string,
): Promise<Rendered | undefined> {
  server.clearErrors()
  let address = route
  let response = await server.fetch(address)

  let location = response.headers.get('location')
  // An app with `trailingSlash` has its pages in folders.
  if (location?.endsWith('/') && routeOf(location, base) === route) {
    address = route.replace(/\/?$/, '/')
    response = await server.fetchPath(base + address)
    location = response.headers.get('location')
  }

  const stem = address.endsWith('/') ? `${address}index` : address
  if (location) {
    // A prerendered redirect may have the header twice.
    const html = redirectPage(location.split(', ')[0] ?? location)
    return { files: new Map([[`${stem}.html`, html]]), html }
  }
  if (response.status >= 400 && response.status < 500) return undefined

  if (!response.headers.get('content-type')?.includes('text/html')) {
    if (!response.ok) throw new Error(await server.firstError())
    return { files: new Map([[route, Buffer.from(await response.arrayBuffer())]]) }
  }

  const html = await response.text()
  const payload = await fetchPayload(server, address)
  if (payload && STREAMED_NOT_FOUND.test(payload)) return undefined
  // With a sound payload, only the HTML failed, and the browser renders the page by itself.
  const hasFailed = payload ? STREAMED_ERROR.test(payload) : !response.ok
  if (hasFailed) throw new Error(await server.firstError())

  const files = new Map<string, string | Buffer>([[`${stem}.html`, html]])
  if (payload) files.set(`${stem}.rsc`, payload)

  const dataAddress = pagesRouterData(html, route)
  const data = dataAddress && (await server.fetch(dataAddress))
  if (data && data.ok) files.set(dataAddress, await data.text())

  return { files, html, payload }
}

async function fetchPayload(server: NextServer, address: string): Promise<string | undefined> {
  const headers = { RSC: '1' }
  let response = await server.fetch(address, headers)

  // Newer versions redirect to the same address with a hash of the headers.
  const location = response.headers.get('location')
  if (location?.includes('_rsc')) {
    const { pathname, search } = new URL(location, 'http://localhost')
    response = await server.fetchPath(pathname + search, headers)
  }

  const isPayload = response.headers.get('content-type')?.includes('text/x-component')
  return isPayload ? response.text() : undefined
}

/** Returns the address from which the Pages Router fetches a page's props, if it has any. */
function pagesRouterData(html: string, route: string): string | undefined {
  const buildId = /"buildId":"([\w-]+)"/.exec(html)?.[1]
  if (!buildId || !/"gss?p":true/.test(html)) return undefined
  return `/_next/data/${buildId}${route === '/' ? '/index' : route}.json`
}
