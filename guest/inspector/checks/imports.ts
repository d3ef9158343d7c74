// Checks that each import of a script or a stylesheet leads to a file or a package.
import { isBuiltin } from 'node:module'
import {
  type File,
  getBindingIdentifiers,
  type ImportDeclaration,
  isReferenced,
  type Node,
  type StringLiteral,
} from '@babel/types'
import { withoutComments } from '../css'
import { exportsOf } from '../exports'
import { SCRIPT_FILE, TYPESCRIPT_FILE } from '../parse'
import type { Project, Script } from '../project'
import {
  findProjectFile,
  isUrl,
  missingFileCause,
  packageEntry,
  packageName,
  resolvePath,
} from '../resolve'
import { nameOf, SKIP, walk } from '../syntax'
import { checkImportedNames } from './names'

/** The nodes under which nothing is left once the types are stripped. */
const TYPES_ONLY = /^TS(Type(Annotation|Parameter|Alias|Reference|Query)|Interface|ExpressionWith)/

/** Names that are far more likely to be a folder of the project than a package. */
const USUAL_FOLDER = /^(src|~|components|hooks|lib|pages|utils)$/

/** What a script imports, and which names it uses. */
interface ScriptUsage {
  /** Re-exports and dynamic imports have no declaration. */
  imports: { source: StringLiteral; declaration?: ImportDeclaration }[]
  /** The arguments of `new URL(…)`, which is how a worker's script is named. */
  urls: string[]
  /** The names that are used as values, and not just as types. */
  valueNames: Set<string>
  /** The names that a variable or a parameter binds, which may hide an import. */
  boundNames: Set<string>
}

/** One import, with the place where it is written. */
interface ImportSite {
  specifier: string
  path: string
  line?: number
}

/** Checks a script's imports, and returns the project's files that it loads. */
export function checkImports(project: Project, script: Script, tree: File): Script[] {
  const { imports, urls, valueNames, boundNames } = readUsage(tree)

  // TypeScript drops an import whose names are used only as types, or not at all. A name that is
  // also bound elsewhere may or may not be used, and is left to the build.
  const isJavaScript = !TYPESCRIPT_FILE.test(script.path)
  const mayBeUsed = (name: string): boolean => isJavaScript || valueNames.has(name)
  const isSurelyUsed = (name: string): boolean =>
    isJavaScript || (valueNames.has(name) && !boundNames.has(name))

  const loaded: Script[] = []
  for (const url of urls) {
    const path = resolvePath(script.path, url)
    if (SCRIPT_FILE.test(path) && project.has(path)) loaded.push({ path, type: 'unambiguous' })
  }

  for (const { source, declaration } of imports) {
    const names = declaration?.specifiers.map(({ local }) => local.name) ?? []
    if (names.length > 0 && !names.some(mayBeUsed)) continue

    const specifier = source.value
    const file = locate(project, { specifier, path: script.path, line: source.loc?.start.line })
    if (!file || /\?(raw|url)/.test(specifier)) continue

    const isCode = SCRIPT_FILE.test(file) || file.endsWith('.css')
    if (isCode && project.has(file)) loaded.push({ path: file, type: 'module' })

    // With a query, such as `?worker`, the bundler decides what is exported.
    if (!declaration || names.length === 0 || specifier.includes('?')) continue
    const exports = exportsOf(project, file)
    if (exports) checkImportedNames(project, script, declaration, exports, isSurelyUsed)
  }
  return loaded
}

/**
 * Checks the packages that a stylesheet imports, and returns the project's stylesheets that it
 * imports. Everything else is left to the build.
 */
export function checkStylesheet(project: Project, path: string): Script[] {
  const text = withoutComments(project.read(path))

  const loaded: Script[] = []
  for (const match of text.matchAll(/@(?:import|plugin)\s+["']([^"']+)["']/g)) {
    const specifier = match[1] ?? ''
    const file = resolvePath(path, specifier)
    const looksLikePackage = /^(@\w|\w[^.]*(\/|$))/.test(specifier)

    if (project.has(file)) {
      if (file.endsWith('.css')) loaded.push({ path: file, type: 'module' })
    } else if (looksLikePackage && project.job.kind !== 'plain') {
      const line = text.slice(0, match.index).split('\n').length
      locate(project, { specifier, path, line })
    }
  }
  return loaded
}

/** Checks the packages that a configuration file imports or requires. */
export function checkRequiredPackages(project: Project, path: string, tree: File): void {
  const sources: Node[] = readUsage(tree).imports.map(({ source }) => source)
  walk(tree.program, undefined, (node) => {
    const isRequire = node.type === 'CallExpression' && nameOf(node.callee) === 'require'
    if (isRequire) sources.push(...node.arguments)
    return undefined
  })

  for (const source of sources) {
    if (source.type !== 'StringLiteral') continue
    locate(project, { specifier: source.value, path, line: source.loc?.start.line })
  }
}

function readUsage(tree: File): ScriptUsage {
  const usage: ScriptUsage = { imports: [], urls: [], valueNames: new Set(), boundNames: new Set() }

  walk<Node>(tree.program, tree, (node, parent) => {
    if (TYPES_ONLY.test(node.type)) return SKIP
    if ('exportKind' in node && node.exportKind === 'type') return SKIP
    if (node.type === 'ImportDeclaration') {
      if (node.importKind !== 'type') usage.imports.push({ source: node.source, declaration: node })
      return SKIP
    }

    if ('source' in node && node.source?.type === 'StringLiteral') {
      usage.imports.push({ source: node.source })
    }
    if (node.type === 'NewExpression' && nameOf(node.callee) === 'URL') {
      usage.urls.push(nameOf(node.arguments[0]) ?? '')
    }
    if (
      node.type === 'JSXIdentifier' ||
      (node.type === 'Identifier' && isReferenced(node, parent))
    ) {
      usage.valueNames.add(node.name)
    }
    for (const name of namesBoundBy(node)) usage.boundNames.add(name)
    return node
  })
  return usage
}

/** Returns the names that a variable declares, or that a function takes as parameters. */
function namesBoundBy(node: Node): string[] {
  let patterns: Node[] = []
  if (node.type === 'VariableDeclarator') patterns = [node.id]
  else if ('params' in node) patterns = node.params
  return patterns.flatMap((pattern) => Object.keys(getBindingIdentifiers(pattern)))
}

/** Returns the file that an import loads, if that is known. Reports one that loads nothing. */
function locate(project: Project, site: ImportSite): string | undefined {
  const { specifier } = site
  if (isUrl(specifier)) return undefined

  const isPlain = project.job.kind === 'plain'
  const isPath = /^\.{0,2}(\/|$)/.test(specifier) || (!isPlain && specifier.startsWith('@/'))
  if (isPath) return locateProjectFile(project, site)
  if (!isPlain) return locatePackage(project, site)

  if (!project.hasImportMap) {
    reportUnresolved(project, site, 'This project has no packages. A path starts with ./ or /.')
  }
  return undefined
}

function locateProjectFile(project: Project, site: ImportSite): string | undefined {
  const path = resolvePath(site.path, site.specifier)
  if (project.has(path)) return path

  // A browser, unlike a bundler, tries no other extension.
  const file = project.job.kind === 'plain' ? undefined : findProjectFile(project, path)
  if (!file && !path.startsWith('node_modules/') && !project.has(`public/${path}`)) {
    reportUnresolved(project, site, missingFileCause(project, path))
  }
  return file
}

function locatePackage(project: Project, site: ImportSite): string | undefined {
  const { specifier, path, line } = site
  const name = packageName(specifier)
  if (project.job.packages.includes(name)) return packageEntry(specifier)
  if (isBuiltin(specifier) || /^(server|client)-only$/.test(specifier)) return undefined

  // An undeclared package gets installed, and a stranger's package may well have the name of one
  // of the project's folders. So a name that may mean one of those is an error.
  const meant = [specifier, `src/${specifier}`, `src/${specifier.replace(/^[@~]\/?/, '')}`]
    .map((candidate) => findProjectFile(project, candidate))
    .find((file) => file && file !== path)

  if (meant || USUAL_FOLDER.test(name)) {
    const hint = meant ? `, if ${meant} is meant. A package must be installed first` : ''
    reportUnresolved(project, site, `A path of the project starts with ./ or @/${hint}.`)
  } else {
    project.reportUndeclared({ name, path, line })
  }
  return undefined
}

function reportUnresolved(project: Project, site: ImportSite, cause: string): void {
  project.report({
    severity: 'error',
    code: 'unresolved_import',
    message: `"${site.specifier}" cannot be found.`,
    path: site.path,
    line: site.line,
    cause,
  })
}
