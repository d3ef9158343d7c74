// Keeps an app to one copy of React Router.
//
// react-router-dom brings its own copy of react-router, unless the app has that very version. A
// hook of one copy then cannot see a router of the other, and throws an error with no message.
import fs from 'node:fs'
import type { StringLiteral } from '@babel/types'
import { parseFile } from '../parse'
import type { Project } from '../project'
import { isOnDisk, packageName } from '../resolve'

const CORE = 'react-router'
const DOM = 'react-router-dom'

/** From this major version on, react-router has all that an app needs. */
const FIRST_COMPLETE_MAJOR = 7

interface RouterImport {
  path: string
  source: StringLiteral
}

/** Where scripts import from both packages, makes them all import from one. */
export function checkRouterPackages(project: Project, scripts: string[]): void {
  const imports = scripts.flatMap((path) => routerImports(project, path))
  const from = (name: string) => imports.filter(({ source }) => packageName(source.value) === name)
  const core = from(CORE)
  const dom = from(DOM)
  if (core.length === 0 || dom.length === 0) return

  const coreMajor = declaredMajor(CORE)
  const domMajor = declaredMajor(DOM)
  const prefersCore =
    (coreMajor ?? 0) >= FIRST_COMPLETE_MAJOR && (!domMajor || core.length >= dom.length)
  const [kept, changed] = prefersCore ? [CORE, dom] : [DOM, core]

  // In our templates it is fixed before the install, which shows whether there are two copies.
  const hasTwoCopies =
    isOnDisk(`node_modules/${DOM}/node_modules/${CORE}/package.json`) ||
    Boolean(coreMajor && domMajor && coreMajor !== domMajor)
  const isFixable = changed.every(({ path }) => project.mayFix(path))
  const [first] = changed
  if (!first || !(hasTwoCopies || (isFixable && project.job.kind !== 'imported'))) return

  const edits = changed.map(({ path, source }) => ({
    path,
    start: (source.start ?? 0) + 1,
    end: (source.end ?? 0) - 1,
    text: kept,
  }))
  const finding = {
    severity: 'warning',
    code: 'two_routers',
    message: `The app imports from both ${CORE} and ${DOM}, which do not share one router.`,
    path: first.path,
    line: first.source.loc?.start.line,
    cause: `A hook of one package throws inside a router of the other. Import only from ${kept}.`,
  } as const
  project.fixAll(finding, edits, `It now imports only from ${kept}.`)
  if (isFixable && kept === CORE) project.forgetUndeclared(DOM)
}

function routerImports(project: Project, path: string): RouterImport[] {
  const statements = parseFile(project, { path, type: 'module' }).tree?.program.body ?? []

  return statements.flatMap((statement) => {
    const source = 'source' in statement ? statement.source : undefined
    const isTypeOnly = 'importKind' in statement && statement.importKind === 'type'
    const isRouter = source && [CORE, `${CORE}/dom`, DOM].includes(source.value)
    return isRouter && !isTypeOnly ? [{ path, source }] : []
  })
}

/** Returns the major version that package.json asks for, if it names one. */
function declaredMajor(name: string): number | undefined {
  const manifest = isOnDisk('package.json') ? fs.readFileSync('package.json', 'utf8') : ''
  const major = new RegExp(`"${name}"\\s*:\\s*"[^"\\d]*(\\d+)`).exec(manifest)?.[1]
  return major ? Number(major) : undefined
}
