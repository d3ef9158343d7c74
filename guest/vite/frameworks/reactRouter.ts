// Builds an app of React Router's framework mode, or of Remix, which is its predecessor.
//
// Pages and the results of their loaders are saved as files. Any other route gets a shell.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import type { FailedPage } from '../../generated/prerender'
import { redirectPage, savePages, writeSiteFile } from '../../prerender/pages'
import { root } from '../config'
import { writeShell } from './shell'

const CONFIG_EXTENSIONS = ['ts', 'mts', 'js', 'mjs']

/** What differs between the two. */
export const FLAVOURS = {
  reactRouter: { tool: ['react-router', 'build'], runtime: 'react-router' },
  remix: { tool: ['remix', 'vite:build'], runtime: '@remix-run/server-runtime' },
}

type Flavour = (typeof FLAVOURS)[keyof typeof FLAVOURS]

interface Route {
  parentId?: string
  path?: string
  module: { loader?: unknown; default?: unknown }
}

interface ServerBuild {
  routes: Record<string, Route>
  entry: { module: object }
  future: object
  prerender?: string[]
}

interface Runtime {
  createRequestHandler(build: object, mode: string): (request: Request) => Promise<Response>
}

/** Thrown when the framework's own command fails. It has printed why. */
export class ToolFailure extends Error {}

/** Builds the app into `site`, and returns the pages that could not be rendered. */
export async function buildReactRouter(
  flavour: Flavour,
  site: string,
  base: string,
): Promise<FailedPage[]> {
  wrapConfigs(flavour, base)
  const [tool = '', ...args] = flavour.tool
  const { status } = spawnSync(findProgram(tool), args, { stdio: 'inherit' })
  if (status !== 0) throw new ToolFailure()

  fs.cpSync(path.join(root, 'build/client'), site, { recursive: true })
  const serverFile = path.join(root, 'build/server/index.js')
  // A single-page app has its shell already, and no server.
  if (!fs.existsSync(serverFile)) return []

  const build = (await import(serverFile)) as ServerBuild
  const renderer = new Renderer(await loadRuntime(flavour), build, base)
  const failed = await savePages(staticRoutes(build), base, (route) => renderer.save(route, site))

  const shell = await renderer.shell(flavour)
  if (shell) writeShell(site, shell)
  return failed
}

/** Moves the project's configuration aside, and puts ours, which imports it, in its place. */
function wrapConfigs(flavour: Flavour, base: string): void {
  const basename = JSON.stringify(base + '/')
  wrapConfig(
    'vite.config',
    `async (env) => {
      const config = await (typeof own === 'function' ? own(env) : own)
      return { ...config, base: ${basename}, build: { ...config.build, sourcemap: 'hidden' } }
    }`,
  )
  if (flavour !== FLAVOURS.reactRouter) return

  // Presets package the server for a host. An app that prerenders has loaders, and needs a server
  // build for us to run them.
  wrapConfig(
    'react-router.config',
    `{
      ...own, basename: ${basename}, presets: [], serverBundles: undefined, buildEnd: undefined,
      buildDirectory: 'build', serverBuildFile: 'index.js', serverModuleFormat: 'esm',
      ssr: own.ssr !== false || Boolean(own.prerender), prerender: undefined,
    }`,
  )
}

function wrapConfig(name: string, expression: string): void {
  const extension = CONFIG_EXTENSIONS.find((ending) => fs.existsSync(`${name}.${ending}`))
  const moved = `own.${name}.${extension ?? 'mjs'}`
  if (extension) fs.renameSync(`${name}.${extension}`, moved)
  else fs.writeFileSync(moved, 'export default {}')

  const wrapper = `import own from './${moved}'\nexport default ${expression}\n`
  fs.writeFileSync(`${name}.${extension ?? 'mjs'}`, wrapper)
}

function findProgram(name: string): string {
  const folders = createRequire(root + '/').resolve.paths(name) ?? []
  const candidates = folders.map((folder) => path.join(folder, '.bin', name))
  return candidates.find((file) => fs.existsSync(file)) ?? name
}

/** Imports the very copy of the runtime that the server build uses, from a file beside it. */
async function loadRuntime({ runtime }: Flavour): Promise<Runtime> {
  const file = path.join(root, 'build/server/runtime.mjs')
  fs.writeFileSync(file, `export { createRequestHandler } from '${runtime}'`)
  return (await import(file)) as Runtime
}

/** Returns the routes that have no parameters. Links lead to the others. */
function staticRoutes({ routes }: ServerBuild): string[] {
  function fullPath(route: Route | undefined): string {
    if (!route) return '/'
    if (route.path?.startsWith('/')) return route.path
    return path.posix.join(fullPath(routes[route.parentId ?? '']), route.path ?? '')
  }

  const paths = Object.values(routes).map(fullPath)
  return paths.filter((route) => !/[:*?]/.test(route))
}

/** Asks a server build for pages as the framework does when it prerenders. */
class Renderer {
  private lastError = ''

  constructor(
    private readonly runtime: Runtime,
    private readonly build: ServerBuild,
    private readonly base: string,
  ) {}

  /** Saves a route's page and its loaders' data, and returns the page. */
  async save(route: string, site: string): Promise<string | undefined> {
    const settings = { prerender: [decodeURI(route), decodeURI(this.base + route)] }
    const response = await this.fetch(route, settings)
    if (response.status >= 500) throw new Error(this.lastError)

    const location = response.headers.get('location')
    if (!response.ok && !location) return undefined
    if (!location && !response.headers.get('content-type')?.includes('text/html')) {
      writeSiteFile(site, route, Buffer.from(await response.arrayBuffer()))
      return undefined
    }

    const html = location ? redirectPage(location) : await response.text()
    writeSiteFile(site, route === '/' ? '/index.html' : `${route}.html`, html)

    // The front page's data has had two names.
    for (const address of route === '/' ? ['/_root.data', '/_.data'] : [`${route}.data`]) {
      const data = await this.fetch(address, settings)
      if (data.ok) writeSiteFile(site, address, await data.text())
    }
    return html
  }

  /** Returns the page for routes that were not saved. Remix has no shell, so its 404 page serves. */
  async shell(flavour: Flavour): Promise<string | undefined> {
    process.env.IS_RR_BUILD_REQUEST = 'yes'
    const response =
      flavour === FLAVOURS.remix
        ? await this.fetch('/no/such/page', {})
        : await this.fetch('/', { prerender: [] }, { 'X-React-Router-SPA-Mode': 'yes' })
    return response.status < 500 ? response.text() : undefined
  }

  private fetch(route: string, settings: object, headers = {}): Promise<Response> {
    this.lastError = 'The server answered with an error.'
    const handleError = (error: unknown): void => {
      if (error instanceof Error) this.lastError = error.message
    }

    const build = {
      ...this.build,
      ...settings,
      basename: this.base + '/',
      entry: { module: { ...this.build.entry.module, handleError } },
      // The client then knows all routes from the start, and finds data in files.
      ssr: false,
      routeDiscovery: { mode: 'initial' },
      future: { ...this.build.future, v3_singleFetch: true, v3_lazyRouteDiscovery: false },
    }
    const request = new Request(`http://localhost${this.base}${route}`, {
      // For a crawler, the standard entry waits until the whole page is rendered.
      headers: { 'user-agent': 'prerender-bot', ...headers },
    })
    return this.runtime.createRequestHandler(build, 'production')(request)
  }
}
