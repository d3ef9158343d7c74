// Traces places in the code that the browser ran back to the project's source files.
import { SourceMap, type SourceMapPayload } from 'node:module'
import path from 'node:path'
import { unescape } from 'node:querystring'
import type { SiteAddress } from './routes'

/** A place in a stack trace. Lines and columns count from 0, as the browser's do. */
export interface Frame {
  url: string
  lineNumber: number
  columnNumber: number
}

/** A place in the project's own source. It is empty if none is known. */
export interface Location {
  path?: string
  line?: number
}

/** Where a frame's code came from. */
interface Position {
  file: string
  line: number
  /** Whether `file` is as a source map names it, and not one of the site's files. */
  mapped: boolean
}

/** A page or a script that the browser has loaded. */
interface Script {
  file: string
  code: Buffer
  loadingMap?: Promise<void>
  /** The map's text, until it is first needed and parsed. */
  map?: string | SourceMap
}

/** Matches a quick build's libraries, which have no source maps. */
const QUICK_LIBRARY = /^assets\/lib\/(react-dom(?=-core))?/
/** Matches a project's file as Vite's and Turbopack's source maps name it. */
const PROJECT_SOURCE = /^(?:(?:\.\.\/)+app\/|turbopack:\/+\[project\]\/)(.+)/
const FRAMEWORK_SOURCE = /node_modules\/(react-dom|next)\//
const MAP_COMMENT = /sourceMappingURL=([\w.-]+)\s*$/

/** The pages and scripts of one site that the browser has loaded, with their source maps. */
export class Sources {
  /** By the path of their address. */
  private readonly scripts = new Map<string, Script>()

  constructor(
    readonly site: SiteAddress,
    private readonly readMap: (file: string) => Promise<string | undefined>,
  ) {}

  /** Remembers that the browser got `code`, the site's `file`, from `url`. */
  add(url: URL, file: string, code: Buffer): void {
    if (!this.scripts.has(url.pathname)) this.scripts.set(url.pathname, { file, code })
  }

  /** Fetches the maps that are not here yet. They are large, so this waits for a page to fail. */
  async loadMaps(): Promise<void> {
    const load = async (script: Script): Promise<void> => {
      script.map = await this.readMap(mapFileOf(script))
    }
    const scripts = [...this.scripts.values()]
    await Promise.all(scripts.map((script) => (script.loadingMap ??= load(script))))
  }

  /** Returns the frames that are in the site's code, innermost first. */
  ownFrames(frames: Frame[]): Frame[] {
    return frames.filter(({ url }) => url.startsWith(`${this.site.origin}/`))
  }

  /** Returns the text of one of the site's pages or scripts, as the browser got it. */
  codeAt(url: string): string {
    return this.scriptAt(url)?.code.toString() ?? ''
  }

  /** Returns the innermost place of a stack that is in the project's own source. */
  locate(frames: Frame[]): Location {
    for (const frame of this.ownFrames(frames)) {
      const { file, line, mapped } = this.positionOf(frame)
      const path = mapped ? PROJECT_SOURCE.exec(file)?.[1] : file
      if (path && !path.includes('node_modules/')) return { path, line }
    }
    return {}
  }

  /** Returns whether the innermost of the site's frames is in React DOM or Next.js. */
  isInFramework(frames: Frame[]): boolean {
    const [frame] = this.ownFrames(frames)
    return frame !== undefined && FRAMEWORK_SOURCE.test(this.positionOf(frame).file)
  }

  private positionOf({ url, lineNumber, columnNumber }: Frame): Position {
    const script = this.scriptAt(url)
    const file = script?.file ?? 'index.html'
    const map = script && parsedMap(script)

    if (map) {
      const entry = map.findEntry(lineNumber, columnNumber)
      if (!('originalLine' in entry)) return { file: '', line: 0, mapped: true }
      const source = unescape(entry.originalSource ?? '')
      return { file: source, line: entry.originalLine + 1, mapped: true }
    }

    const library = QUICK_LIBRARY.exec(file)
    if (library) return { file: `node_modules/${library[1] ?? ''}/`, line: 0, mapped: true }
    return { file, line: lineNumber + 1, mapped: false }
  }

  private scriptAt(url: string): Script | undefined {
    return this.scripts.get(new URL(url).pathname)
  }
}

function mapFileOf({ file, code }: Script): string {
  const named = MAP_COMMENT.exec(code.subarray(-200).toString())?.[1]
  return named ? path.join(path.dirname(file), named) : `${file}.map`
}

function parsedMap(script: Script): SourceMap | undefined {
  if (typeof script.map !== 'string') return script.map
  try {
    script.map = new SourceMap(JSON.parse(script.map) as SourceMapPayload)
  } catch {
    // The project brought a damaged map, which does the app no harm.
    script.map = undefined
  }
  return script.map
}
