// Lists the routes of a built Next.js app, and finds values for those that have parameters.
import fs from 'node:fs'
import path from 'node:path'

const PARAMETER = /^\[.+\]$/
const SOURCE_FILE = /\.([jt]sx?|mjs|json)$/
const CONTENT_FILE = /\.(mdx?|json)$/

export interface Routes {
  /** The pages and files that have no parameters, or whose values the app lists. */
  fixed: string[]
  /** The routes with parameters, such as `/orders/[id]`. */
  dynamic: string[]
}

/** Reads the routes from the manifests in `.next`. */
export function readRoutes(): Routes {
  const appRoutes = readManifest<Record<string, string>>('app-path-routes-manifest.json') ?? {}
  const pages = readManifest<object>('server/pages-manifest.json') ?? {}
  const listed = readManifest<{ routes: object }>('prerender-manifest.json')?.routes ?? {}

  const routes: Routes = { fixed: ['/', ...Object.keys(listed).map(encodeURI)], dynamic: [] }
  function add(pattern: string): void {
    if (pattern.includes('[')) routes.dynamic.push(pattern)
    else routes.fixed.push(encodeURI(pattern))

    // The last parameter of `/docs/[[...path]]` may be left out.
    if (pattern.endsWith(']]')) add(path.posix.dirname(pattern))
  }

  for (const pattern of [...Object.values(appRoutes), ...Object.keys(pages)]) add(pattern)

  routes.fixed = routes.fixed.filter((route) => !/^\/(_[\w-]+|404|500)$/.test(route))
  return routes
}

/**
 * Returns a route's address with a placeholder for each parameter. The page at that address stands
 * for all values: src/server/hosting/dynamic_pages.rs puts the real ones in.
 */
export function withPlaceholders(pattern: string): string {
  return fill(pattern, (index) => `appkiln${index}param`)
}

/** Returns a route's address with a value for each parameter, by the index of its segment. */
export function fill(pattern: string, valueAt: (index: number) => string): string {
  const segments = pattern.split('/').slice(1)
  const filled = segments.map((name, index) => (PARAMETER.test(name) ? valueAt(index) : name))
  return '/' + filled.map(encodeURIComponent).join('/')
}

/**
 * Returns the values that an app's own data may have for a route's parameter: those of fields
 * with its name, quoted keys of objects, and the names of content files. Links to such pages often
 * appear only after a click, where no crawl finds them.
 */
export function likelyValues(pattern: string, files: Map<string, string>): string[] {
  const [, folder = '', parameter = ''] = /([^/]*)\/(\[[^/]+\])/.exec(pattern) ?? []
  const name = parameter.replace(/\W/g, '')
  const field = new RegExp(`\\b(?:${name}|id|slug)["']?\\s*:\\s*(?:["']([\\w-]+)["']|(\\d+))`, 'g')
  const key = /["']([\w-]+)["']\s*:\s*\{/g

  // The data for `/orders/[id]` most likely lies in a file that speaks of orders a lot.
  const topic = new RegExp(folder.replace(/\W|s$/g, ''), 'gi')
  const mentions = new Map([...files].map(([file, text]) => [file, text.match(topic)?.length ?? 0]))
  const ranked = [...files].sort(([a], [b]) => (mentions.get(b) ?? 0) - (mentions.get(a) ?? 0))

  const values = new Set<string>()
  for (const [file, text] of ranked) {
    for (const [, word, number] of text.matchAll(field)) values.add(word ?? number ?? '')
    if (CONTENT_FILE.test(file) && file.includes('/')) values.add(path.parse(file).name)
  }
  for (const [file, text] of ranked) {
    if (file.endsWith('.json')) continue
    for (const [, word = ''] of text.matchAll(key)) values.add(word)
  }
  return [...values]
}

/** Reads the project's code and data, by path. */
export function readSources(folder = '.', files = new Map<string, string>()): Map<string, string> {
  for (const item of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, item.name)
    if (/^(\.|node_modules$|public$|package)/.test(item.name)) continue

    if (item.isDirectory()) readSources(file, files)
    else if (SOURCE_FILE.test(file)) files.set(file, fs.readFileSync(file, 'utf8'))
    else if (CONTENT_FILE.test(file)) files.set(file, '')
  }
  return files
}

function readManifest<T>(name: string): T | undefined {
  const file = path.join('.next', name)
  return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, 'utf8')) as T) : undefined
}
