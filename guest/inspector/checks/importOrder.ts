// Moves an `@import` of an address, such as a font's, to where CSS allows it.
//
// It counts only before every rule. A bundler puts the rules of Tailwind and of the project's other
// stylesheets in the place of their imports, and then silently drops an address that follows them.
import { lineEndOf, readStatements, removal, type Statement, withoutComments } from '../css'
import type { FileEdit, Project } from '../project'
import { isUrl, resolvePath } from '../resolve'

/** Matches what may come before an import: `@charset`, and `@layer` with only names. */
const PREAMBLE = /@(charset|layer)\s[^;{}]*;/g

/** An import, with the stylesheet that it is in. */
interface PlacedImport {
  path: string
  statement: Statement
}

/** Checks the order of the imports in a project's stylesheets. */
export function checkImportOrder(project: Project, stylesheets: string[]): void {
  const inlined = new Set(
    stylesheets.flatMap((path) =>
      importsOf(project, path).flatMap((statement) => inlinedFile(project, path, statement) ?? []),
    ),
  )

  // An import that two stylesheets share is moved only once.
  const visited = new Set<string>()
  for (const path of stylesheets) {
    if (!inlined.has(path)) moveLateImports(project, path, visited)
  }
}

function moveLateImports(project: Project, path: string, visited: Set<string>): void {
  const css = project.read(path)
  const { end, imports } = readHead(project, path)

  const late: PlacedImport[] = []
  for (const statement of importsOf(project, path).slice(imports)) {
    const file = inlinedFile(project, path, statement)
    // The imports at the head of the first stylesheet to be inlined are still before every rule.
    const isFirst = statement.start === end
    if (file) late.push(...addressesIn(project, file, visited, isFirst))
    else if (isLeftToBrowser(project, statement)) late.push({ path, statement })
  }

  const [first] = late
  if (!first) return

  const edits: FileEdit[] = late.map(({ path, statement }) => ({
    path,
    ...removal(project.read(path), statement),
  }))
  const text = late.map(({ statement }) => statement.text + lineEndOf(css)).join('')
  edits.push({ path, start: end, end, text })

  const finding = {
    severity: 'warning',
    code: 'late_import',
    message: 'This @import comes after other styles, so it is ignored.',
    path: first.path,
    line: first.statement.line,
    cause: `It must be the first line of ${path}.`,
  } as const
  project.fixAll(finding, edits, `It was moved to the top of ${path}.`)
}

/** Returns where a stylesheet's first rule will be, and how many imports come before that. */
function readHead(project: Project, path: string): { end: number; imports: number } {
  const blank = (match: string): string => match.replace(/./g, ' ')
  const code = withoutComments(project.read(path)).replace(PREAMBLE, blank)
  const skipSpace = (from: number): number => from + code.slice(from).search(/\S|$/)

  let end = skipSpace(0)
  let imports = 0
  for (const statement of importsOf(project, path)) {
    if (statement.start !== end || !isLeftToBrowser(project, statement)) break
    end = skipSpace(statement.end)
    imports++
  }
  return { end, imports }
}

/** Returns the late imports of addresses in an inlined stylesheet, and in those that it inlines. */
function addressesIn(
  project: Project,
  path: string,
  visited: Set<string>,
  isFirst: boolean,
): PlacedImport[] {
  if (visited.has(path)) return []
  visited.add(path)

  const inTime = isFirst ? readHead(project, path).imports : 0
  return importsOf(project, path)
    .slice(inTime)
    .flatMap((statement) => {
      const file = inlinedFile(project, path, statement)
      if (file) return addressesIn(project, file, visited, false)
      // A relative path would lead elsewhere from another stylesheet.
      return isUrl(statement.target) ? [{ path, statement }] : []
    })
}

function importsOf(project: Project, path: string): Statement[] {
  return readStatements(project.read(path)).filter(({ keyword }) => keyword === 'import')
}

/** Returns whether an import stays in the stylesheet, and is not replaced by what it names. */
function isLeftToBrowser(project: Project, statement: Statement): boolean {
  return project.job.kind === 'plain' || statement.isUrlFunction || isUrl(statement.target)
}

/** Returns the project's stylesheet that takes the place of an import, if one does. */
function inlinedFile(project: Project, from: string, statement: Statement): string | undefined {
  if (isLeftToBrowser(project, statement)) return undefined
  const file = resolvePath(from, statement.target)
  return [file, `${file}.css`].find((path) => path.endsWith('.css') && project.has(path))
}
