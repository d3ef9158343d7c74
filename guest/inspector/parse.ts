// From source text to a syntax tree, and a walk over one.
import { parse, type ParseError, type ParserPlugin } from '@babel/parser'
import type { File, Node } from '@babel/types'
import type { Finding } from '../generated/finding'
import type { Project, Script } from './project'

export const SCRIPT = /\.[cm]?[jt]sx?$/
export const TYPESCRIPT = /\.[cm]?tsx?$/
/** A longer file is a library or data, which the build and the browser still check. */
const LONGEST = 1 << 20
/** Of the faults that the parser can read past, those that no bundler forgives. The build judges the others. */
const FATAL = /^(MissingSemicolon|UnexpectedToken|Unterminated|MissingClosingTag|UnwrappedAdjacent)/

interface Parsed {
  tree?: File
  fault?: Finding
}

type Trees = Map<string, Parsed & { code: string }>

/** Of this inspection, and of the one before. */
let [parsed, earlier]: [Trees, Trees] = [new Map(), new Map()]

export function forgetUnusedTrees(): void {
  ;[parsed, earlier] = [new Map(), parsed]
}

export function parseFile(project: Project, script: Script): Parsed {
  const key = `${project.job.kind} ${script.type} ${script.path} ${script.inline?.line} ${script.inline?.code}`
  let result = parsed.get(key)
  if (!result) {
    const [code, old] = [script.inline?.code ?? project.read(script.path), earlier.get(key)]
    result = old?.code === code ? old : { code, ...parseAnew(project, script, code) }
    parsed.set(key, result)
  }
  return result
}

function parseAnew(project: Project, { path, type, inline }: Script, code: string): Parsed {
  if (code.length > LONGEST) return {}
  const bundled = project.job.kind !== 'plain' && type !== 'script'
  const plugins: ParserPlugin[] = bundled ? ['decorators-legacy', 'deprecatedImportAssert'] : []
  if (TYPESCRIPT.test(path)) plugins.push(['typescript', { dts: path.endsWith('.d.ts') }])
  if (path.endsWith('x') || (bundled && !TYPESCRIPT.test(path))) plugins.push('jsx')
  try {
    const options = {
      sourceType: type,
      plugins,
      errorRecovery: bundled,
      startLine: inline?.line,
      startIndex: 0,
    }
    const tree = parse(code, {
      ...options,
      startColumn: 0,
      attachComment: false,
      createImportExpressions: true,
    })
    const fatal = tree.errors?.find((error) => FATAL.test(error.reasonCode))
    return fatal ? { fault: syntaxError(path, fatal) } : { tree }
  } catch (error) {
    if (error instanceof SyntaxError) return { fault: syntaxError(path, error as ParseError) }
    return {
      fault: {
        severity: 'warning',
        code: 'could_not_check',
        message: 'It is nested too deeply to be read.',
        path,
      },
    }
  }
}

function syntaxError(path: string, { message, loc, reasonCode }: ParseError): Finding {
  const cause =
    reasonCode === 'ImportOutsideModule'
      ? 'The page loads this script without type="module".'
      : /^(Unterminated|MissingClosing)/.test(reasonCode)
        ? 'Something that opens on this line, or before it, is never closed.'
        : 'There is a stray or missing character on this line or just before it, such as a bracket, a quote or a comma.'
  return {
    severity: 'error',
    code: 'syntax_error',
    message: message.replace(/ \(\d+:\d+\)$/, ''),
    path,
    line: loc.line,
    cause,
  }
}

/** Visits in source order, without recursion. What `visit` returns is handed to the node's children; null skips them. */
export function walk<T>(root: Node, first: T, visit: (node: Node, inherited: T) => T | null): void {
  const stack: [Node, T][] = [[root, first]]
  for (let next = stack.pop(); next; next = stack.pop()) {
    const passed = visit(...next)
    if (passed === null) continue
    for (const child of Object.values(next[0]).flat().reverse() as (Node | null | undefined)[]) {
      if (typeof child?.type === 'string') stack.push([child, passed])
    }
  }
}

export function nameOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'Identifier' || node?.type === 'JSXIdentifier') return node.name
  return node?.type === 'StringLiteral' ? node.value : undefined
}
