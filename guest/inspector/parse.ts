// Parses scripts into syntax trees, and keeps those trees for the next inspection.
import { parse, type ParseError, type ParserPlugin } from '@babel/parser'
import type { File } from '@babel/types'
import type { Finding } from '../generated/finding'
import type { Project, Script } from './project'

export const SCRIPT_FILE = /\.[cm]?[jt]sx?$/
export const TYPESCRIPT_FILE = /\.[cm]?tsx?$/

/** A longer file is a library or data, and is left to the build and the browser check. */
const MAX_SOURCE_CHARS = 1 << 20

/** The errors that Babel can read past, but no bundler forgives. The build judges the others. */
const FATAL_ERROR =
  /^(MissingSemicolon|UnexpectedToken|Unterminated|MissingClosingTag|UnwrappedAdjacent)/

/** A tree or a problem. A file that is too long has neither. */
interface ParseResult {
  tree?: File
  problem?: Finding
}

type ParseCache = Map<string, ParseResult & { code: string }>

/** What this inspection has parsed, and what the one before it did. */
let currentCache: ParseCache = new Map()
let previousCache: ParseCache = new Map()

/** Starts a new inspection, and drops the trees that the last one did not use. */
export function forgetUnusedTrees(): void {
  previousCache = currentCache
  currentCache = new Map()
}

/** Parses a script, unless the same code was parsed in this inspection or the one before. */
export function parseFile(project: Project, script: Script): ParseResult {
  const { type, path, inline } = script
  const key = `${project.job.kind} ${type} ${path} ${inline?.line} ${inline?.code}`
  const cached = currentCache.get(key)
  if (cached) return cached

  const code = inline?.code ?? project.read(path)
  const previous = previousCache.get(key)
  const result = previous?.code === code ? previous : { code, ...parseCode(project, script, code) }
  currentCache.set(key, result)
  return result
}

function parseCode(project: Project, { path, type, inline }: Script, code: string): ParseResult {
  if (code.length > MAX_SOURCE_CHARS) return {}

  const isBundled = project.job.kind !== 'plain' && type !== 'script'
  try {
    const tree = parse(code, {
      sourceType: type,
      plugins: parserPlugins(path, isBundled),
      errorRecovery: isBundled,
      startLine: inline?.line,
      startIndex: 0,
      startColumn: 0,
      attachComment: false,
      createImportExpressions: true,
    })
    const fatal = tree.errors?.find((error) => FATAL_ERROR.test(error.reasonCode))
    return fatal ? { problem: syntaxError(path, fatal) } : { tree }
  } catch (error) {
    if (error instanceof SyntaxError) return { problem: syntaxError(path, error as ParseError) }

    // The parser's stack has overflowed.
    const message = 'It is nested too deeply to be read.'
    return { problem: { severity: 'warning', code: 'could_not_check', message, path } }
  }
}

/** Returns the syntax extensions of a file. A bundler takes more than a browser does. */
function parserPlugins(path: string, isBundled: boolean): ParserPlugin[] {
  const isTypeScript = TYPESCRIPT_FILE.test(path)
  const plugins: ParserPlugin[] = []
  if (isBundled) plugins.push('decorators-legacy', 'deprecatedImportAssert')
  if (isTypeScript) plugins.push(['typescript', { dts: path.endsWith('.d.ts') }])
  if (path.endsWith('x') || (isBundled && !isTypeScript)) plugins.push('jsx')
  return plugins
}

function syntaxError(path: string, { message, loc, reasonCode }: ParseError): Finding {
  return {
    severity: 'error',
    code: 'syntax_error',
    message: message.replace(/ \(\d+:\d+\)$/, ''),
    path,
    line: loc.line,
    cause: likelyCause(reasonCode),
  }
}

function likelyCause(reasonCode: string): string {
  if (reasonCode === 'ImportOutsideModule') {
    return 'The page loads this script without type="module".'
  }
  if (/^(Unterminated|MissingClosing)/.test(reasonCode)) {
    return 'Something that opens on this line, or before it, is never closed.'
  }
  return (
    'There is a stray or missing character on this line or just before it, ' +
    'such as a bracket, a quote or a comma.'
  )
}
