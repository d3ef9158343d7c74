// Builds a TanStack Start app as a single-page app: its client, and one shell page for every route.
import fs from 'node:fs'
import path from 'node:path'
import type { InlineConfig, Plugin, PluginOption } from 'vite'
import { root, type Vite } from '../config'
import { writeShell } from './shell'

/** Matches the plugins that package the server for a host. The shell needs the plain server. */
const HOST_PLUGIN = /^(nitro|fullstack|vite-plugin-(cloudflare|netlify)|netlify)/
const ROOT_ROUTE_FILE = /\/__root\.[jt]sx?$/
const MAX_REDIRECTS = 5

interface ServerEntry {
  fetch(request: Request): Promise<Response>
}

/** Builds the app with `overrides` laid over its configuration, and leaves the site in `site`. */
export async function buildTanStackStart(
  vite: Vite,
  overrides: InlineConfig,
  site: string,
): Promise<void> {
  const loaded = await vite.loadConfigFromFile({ command: 'build', mode: 'production' })
  const plugins = await flatten(loaded?.config.plugins ?? [])
  const own = { ...loaded?.config, plugins: plugins.filter(({ name }) => !HOST_PLUGIN.test(name)) }
  const rootRoute = new RootRoute()
  own.plugins.unshift(rootRoute.plugin())

  const environments = {
    client: { build: { outDir: site } },
    // The server imports packages, so it has to lie inside the project.
    ssr: { build: { outDir: path.join(root, 'dist/server'), sourcemap: false } },
  }
  const config = vite.mergeConfig(own, { ...overrides, environments, configFile: false })
  const builder = await vite.createBuilder(config)
  await builder.buildApp()

  // With this, the server renders the root route alone. It reads it as it is imported.
  if (!rootRoute.rendersInBrowser) process.env.TSS_PRERENDERING = 'true'
  const entry = findServerEntry(environments.ssr.build.outDir)
  const { default: server } = (await import(entry)) as { default: ServerEntry }
  writeShell(site, await renderShell(server, overrides.base ?? '/'))
}

/**
 * Leaves the root route to the browser, if the app has a component for the document around it.
 * Otherwise every route would start with the front page's layout, such as its highlighted link.
 */
class RootRoute {
  rendersInBrowser = false

  plugin(): Plugin {
    return {
      name: 'appkiln:root-route',
      enforce: 'pre',
      transform: (code, id) => {
        if (!ROOT_ROUTE_FILE.test(id) || !code.includes('shellComponent')) return null
        this.rendersInBrowser = true
        return { code: `${code}\nRoute.options.ssr = false\n`, map: null }
      },
    }
  }
}

async function flatten(options: PluginOption[]): Promise<Plugin[]> {
  const plugins: Plugin[] = []
  for (const pending of options) {
    const option = await pending
    if (Array.isArray(option)) plugins.push(...(await flatten(option)))
    else if (option) plugins.push(option as Plugin)
  }
  return plugins
}

/** The entry is named after the app's own, which is `server` unless the app says otherwise. */
function findServerEntry(folder: string): string {
  const scripts = fs.readdirSync(folder).filter((name) => /\.m?js$/.test(name))
  const entry = scripts.find((name) => name.startsWith('server.')) ?? scripts[0]
  if (!entry) throw new Error('TanStack Start built no server to render the first page with.')
  return path.join(folder, entry)
}

/** Asks the server for the page that starts the app, and holds no route's content. */
async function renderShell(server: ServerEntry, base: string): Promise<string> {
  let url = new URL(base, 'http://localhost')
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const headers = { 'X-TSS_SHELL': 'true', accept: 'text/html' }
    const response = await server.fetch(new Request(url, { headers }))
    const location = response.headers.get('location')
    if (location) {
      url = new URL(location, url)
      continue
    }

    // If the root route's loader failed, the page still starts the app, whose check says why.
    const html = await response.text()
    if (html.includes('$_TSR')) return html
    break
  }

  throw new Error(
    'The root route cannot be rendered without its server. The output of the build has the cause.',
  )
}
