// The site in the working folder: its files by the rules of src/server/apps/, and its source maps.
import fs from 'node:fs'
import { SourceMap, type SourceMapPayload } from 'node:module'
import path from 'node:path'
import { unescape } from 'node:querystring'

/** Browsers find the types of pictures and fonts by themselves. */
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.mjs': 'text/javascript; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.json': 'application/json',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
}

/** Of a quick build. Their names hold a hash, so the browser may keep them from one route to the next. */
const LIBRARIES = 'assets/lib/'

/** Scripts that an app renders without: styles, analytics, and what other builders add for their editors. */
const HARMLESS_SCRIPTS = [
  'cdn.tailwindcss.com',
  '@tailwindcss/browser',
  'googletagmanager.com',
  'plausible.io',
  'static.cloudflareinsights.com',
  'cdn.gpteng.co',
  'replit.com/public/js/',
]

export interface Answer {
  status: number
  headers: Record<string, string>
  body?: Buffer
}

/** From 0, as the browser counts. */
export interface Frame {
  url: string
  lineNumber: number
  columnNumber: number
}

export const site = { base: '', routesInBrowser: true }
const maps = new Map<string, SourceMap | undefined>()

export function openSite(terms: typeof site): void {
  Object.assign(site, terms)
  maps.clear()
}

export function serve(url: URL, isPage: boolean): Answer {
  const redirect = (path: string): Answer => ({
    status: 307,
    headers: { location: path + url.search },
  })
  if (!`${url.pathname}/`.startsWith(`${site.base}/`)) return redirect(site.base + url.pathname)
  const name = fileName(url)
  if (isFile(path.join(name, 'index.html')) && !url.pathname.endsWith('/'))
    return redirect(`${url.pathname}/`)
  const isRoute = isPage || (!path.extname(name) && !/^(assets|_next\/static|_astro)\//.test(name))
  const file = pageFile(name) ?? (isRoute && site.routesInBrowser ? pageFile('') : undefined)
  if (!file) return { status: 404, headers: {} }
  const lasting = file.startsWith(LIBRARIES) && { 'cache-control': 'max-age=31536000, immutable' }
  const headers = {
    'content-type': TYPES[path.extname(file)] ?? 'application/octet-stream',
    ...lasting,
  }
  return { status: 200, headers, body: fs.readFileSync(file) }
}

/** Whether the address can only mean a file that is not there. Any other may be a client-side route. */
export function lacksPage(url: URL): boolean {
  const name = fileName(url)
  return (name.endsWith('.html') || !site.routesInBrowser) && !pageFile(name)
}

export function withoutBase({ pathname }: URL): string {
  return `${pathname}/`.startsWith(`${site.base}/`)
    ? pathname.slice(site.base.length) || '/'
    : pathname
}

/** The file that a frame's code came from, a package's too. */
export function sourceOf({ url, lineNumber, columnNumber }: Frame): {
  file: string
  line: number
  mapped: boolean
} {
  const file = pageFile(fileName(new URL(url))) ?? 'index.html'
  const entry = mapOf(file)?.findEntry(lineNumber, columnNumber)
  // A quick build's libraries have no maps.
  const library = /^assets\/lib\/(react-dom(?=-core))?/.exec(file)
  if (!entry && library) return { file: `node_modules/${library[1] ?? ''}/`, line: 0, mapped: true }
  if (!entry) return { file, line: lineNumber + 1, mapped: false }
  return 'originalLine' in entry
    ? { file: unescape(entry.originalSource ?? ''), line: entry.originalLine + 1, mapped: true }
    : { file: '', line: 0, mapped: true }
}

/** The text of one of the site's pages or scripts, as the browser got it. */
export function codeAt(url: string): string {
  const file = pageFile(fileName(new URL(url))) ?? pageFile('')
  return file ? fs.readFileSync(file, 'utf8') : ''
}

/** What stands in for another host's file, where the app can do without the real one. */
export function standIn(url: URL, type: string): Answer | undefined {
  const answer = (kind: string, body: string): Answer => ({
    status: 200,
    headers: { 'content-type': kind, 'access-control-allow-origin': '*' },
    body: Buffer.from(body),
  })
  if (type === 'Image')
    return answer(
      'image/svg+xml',
      '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="3"><rect width="4" height="3" fill="#8883"/></svg>',
    )
  if (type === 'Stylesheet') return answer('text/css', '')
  const harmless = type === 'Script' && HARMLESS_SCRIPTS.some((part) => url.href.includes(part))
  return harmless ? answer('text/javascript', 'window.tailwind ??= {}') : undefined
}

/** The innermost place of a stack that is in the project's own source. */
export function locate(frames: Frame[], origin: string): { path?: string; line?: number } {
  for (const { file, line, mapped } of frames
    .filter((frame) => frame.url.startsWith(`${origin}/`))
    .map(sourceOf)) {
    const path = mapped
      ? /^(?:(?:\.\.\/)+app\/|turbopack:\/+\[project\]\/)(.+)/.exec(file)?.[1]
      : file
    if (path && !path.includes('node_modules/')) return { path, line }
  }
  return {}
}

function mapOf(script: string): SourceMap | undefined {
  if (!maps.has(script)) {
    const named = /sourceMappingURL=([\w.-]+)\s*$/.exec(
      fs.readFileSync(script, 'utf8').slice(-200),
    )?.[1]
    const file = named ? path.join(path.dirname(script), named) : `${script}.map`
    maps.set(script, readMap(file))
  }
  return maps.get(script)
}

function readMap(file: string): SourceMap | undefined {
  try {
    return new SourceMap(JSON.parse(fs.readFileSync(file, 'utf8')) as SourceMapPayload)
  } catch {
    // There is none, or the project brought a damaged one. Neither harms the app.
    return undefined
  }
}

function pageFile(name: string): string | undefined {
  return [name, path.join(name, 'index.html'), `${name}.html`].find(isFile)
}

function fileName(url: URL): string {
  return path
    .join('/', unescape(withoutBase(url)))
    .slice(1)
    .replace(/\/$/, '')
}

function isFile(name: string): boolean {
  try {
    return fs.statSync(name).isFile()
  } catch {
    // No such file, or no name that one could have.
    return false
  }
}
