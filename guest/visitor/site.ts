// The site in the working folder: its files by the rules of src/server/preview.rs, and its source maps.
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

export function serve(url: URL, isPage: boolean): Answer {
  const name = fileName(url)
  const index = path.join(name, 'index.html')
  if (isFile(index) && !url.pathname.endsWith('/'))
    return { status: 307, headers: { location: `${url.pathname}/${url.search}` } }
  const isRoute = isPage || (!path.extname(name) && !/^(assets|_next\/static)\//.test(name))
  const file = [name, index, `${name}.html`, ...(isRoute ? ['index.html'] : [])].find(isFile)
  if (!file) return { status: 404, headers: {} }
  const headers = { 'content-type': TYPES[path.extname(file)] ?? 'application/octet-stream' }
  return { status: 200, headers, body: fs.readFileSync(file) }
}

/** The innermost place of a stack that is in the project's own source. */
export function locate(frames: Frame[], origin: string): { path?: string; line?: number } {
  for (const { url, lineNumber, columnNumber } of frames.filter((frame) => frame.url.startsWith(`${origin}/`))) {
    const name = fileName(new URL(url))
    const file = [name, path.join(name, 'index.html'), `${name}.html`].find(isFile) ?? 'index.html'
    const map = mapOf(file)
    if (!map) return { path: file, line: lineNumber + 1 }
    const entry = map.findEntry(lineNumber, columnNumber)
    if (!('originalSource' in entry) || !entry.originalSource || entry.originalSource.includes('node_modules/'))
      continue
    const source = /^(?:(?:\.\.\/)+app\/|turbopack:\/+\[project\]\/)(.+)/.exec(unescape(entry.originalSource))?.[1]
    if (source) return { path: source, line: entry.originalLine + 1 }
  }
  return {}
}

const maps = new Map<string, SourceMap>()

function mapOf(script: string): SourceMap | undefined {
  const named = /sourceMappingURL=([\w.-]+)\s*$/.exec(fs.readFileSync(script, 'utf8').slice(-200))?.[1]
  const file = named ? path.join(path.dirname(script), named) : `${script}.map`
  if (!maps.has(file) && isFile(file))
    maps.set(file, new SourceMap(JSON.parse(fs.readFileSync(file, 'utf8')) as SourceMapPayload))
  return maps.get(file)
}

function fileName(url: URL): string {
  return path.join('/', unescape(url.pathname)).slice(1).replace(/\/$/, '')
}

function isFile(name: string): boolean {
  try {
    return fs.statSync(name).isFile()
  } catch {
    // No such file, or no name that one could have.
    return false
  }
}
