// Turns addresses into routes: paths within the app, without its base path.

/** Where visitors get an app. The base is a path with no slash at its end, and usually empty. */
export interface SiteAddress {
  origin: string
  base: string
}

/** Matches a file's extension, unless it is `.html`. */
const FILE_EXTENSION = /\.(?!html$)[a-z]\w{1,4}$/i

/** Returns the routes that these addresses lead to. Other hosts and plain files are left out. */
export function routesOf(addresses: string[], { origin, base }: SiteAddress): string[] {
  const routes: string[] = []
  for (const address of addresses) {
    if (!URL.canParse(address, origin)) continue

    const url = new URL(address, origin)
    if (url.origin !== origin) continue
    if (url.pathname.startsWith('/_auth/') || FILE_EXTENSION.test(url.pathname)) continue

    const path = pathWithinApp(url, base).replace(/\/index\.html$/, '/')
    // Only a hash router's fragment is a page of its own. Any other is a place on a page.
    const isHashRoute = url.hash.startsWith('#/') && url.hash !== '#/'
    routes.push(path + url.search + (isHashRoute ? url.hash : ''))
  }
  return routes
}

/** Returns the path of `url`, without the app's base path if it has that. */
export function pathWithinApp({ pathname }: URL, base: string): string {
  if (!`${pathname}/`.startsWith(`${base}/`)) return pathname
  return pathname.slice(base.length) || '/'
}
