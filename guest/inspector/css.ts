// Finds the statements of a stylesheet that load something: `@import` and `@config`.

/** Matches comments, and the strings and addresses in which `/*` starts none. */
const COMMENT_OR_TEXT = /"[^"\n]*"|'[^'\n]*'|url\([^"'()\n]*\)|\/\*[^]*?(?:\*\/|$)/g

/** Captures a statement's keyword, and its target: in `url()`, or as a plain string. */
const STATEMENT =
  /@(?<=(?:^|[;{}\n])\s*@)(import|config)\s*(?:url\(\s*("[^"]*"|'[^']*'|[^()]*)\s*\)|("[^"\n]*"|'[^'\n]*'))[^;{}\n]*;?/g

export interface Statement {
  keyword: 'import' | 'config'
  /** The address, the path or the package that it names. */
  target: string
  /** Whether the target is written as `url(…)`. */
  isUrlFunction: boolean
  /** The statement itself, with a semicolon even if that was left out. */
  text: string
  start: number
  end: number
  line: number
}

/** Returns a stylesheet with spaces in place of its comments, so that offsets stay true. */
export function withoutComments(css: string): string {
  return css.replace(COMMENT_OR_TEXT, (match) =>
    match.startsWith('/*') ? match.replace(/./g, ' ') : match,
  )
}

/** Returns a stylesheet's `@import` and `@config` statements, in order. */
export function readStatements(css: string): Statement[] {
  const code = withoutComments(css)

  return [...code.matchAll(STATEMENT)].map((match) => {
    const [whole, keyword, inUrlFunction, inString = ''] = match
    const text = whole.trimEnd()
    return {
      keyword: keyword === 'config' ? 'config' : 'import',
      target: (inUrlFunction ?? inString).trim().replace(/^["']|["']$/g, ''),
      isUrlFunction: inUrlFunction !== undefined,
      text: text.endsWith(';') ? text : `${text};`,
      start: match.index,
      end: match.index + text.length,
      line: code.slice(0, match.index).split('\n').length,
    }
  })
}

/** Returns whether a statement loads Tailwind 4, or the part of it that makes the classes. */
export function importsTailwind({ keyword, target }: Statement): boolean {
  return keyword === 'import' && /^tailwindcss(\/utilities\.css)?$/.test(target)
}

/** Returns the edit that removes a statement, and its line if nothing else is on that. */
export function removal(css: string, { start, end }: Statement) {
  const startsLine = start === 0 || css[start - 1] === '\n'
  const lineEnd = startsLine ? (/^\r?\n/.exec(css.slice(end, end + 2))?.[0] ?? '') : ''
  return { start, end: end + lineEnd.length, text: '' }
}

export function lineEndOf(css: string): string {
  return css.includes('\r\n') ? '\r\n' : '\n'
}
