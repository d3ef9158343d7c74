// Checks that each import of a script leads to a file or a package, and to a name that it exports.
import { isBuiltin } from 'node:module'
import {
  type File,
  getBindingIdentifiers,
  type ImportDeclaration,
  isReferenced,
  type Node,
  type StringLiteral,
} from '@babel/types'
import { type Exports, exportsOf } from './exports'
import { nameOf, SCRIPT, TYPESCRIPT, walk } from './parse'
import type { Project, Script } from './project'
import { findFile, isUrl, missingCause, packageEntry, packageName, target } from './resolve'

/** Nodes under which nothing is left once the types are stripped. */
const TYPES_ONLY =
  /^TS(TypeAnnotation|Type(Parameter|Alias|Reference|Query)\w*|Interface\w+|ExpressionWithTypeArguments)$/

/** Gives the project's scripts that this one loads. */
export function checkImports(project: Project, script: Script, tree: File): Script[] {
  const imports: { source: StringLiteral; declaration?: ImportDeclaration }[] = []
  const [values, shadows, workers] = [new Set<string>(), new Set<string>(), [] as string[]]
  walk<Node>(tree.program, tree, (node, parent) => {
    if (TYPES_ONLY.test(node.type) || ('exportKind' in node && node.exportKind === 'type'))
      return null
    if (node.type === 'ImportDeclaration') {
      if (node.importKind !== 'type') imports.push({ source: node.source, declaration: node })
      return null
    }
    if ('source' in node && node.source?.type === 'StringLiteral')
      imports.push({ source: node.source })
    if (node.type === 'NewExpression' && nameOf(node.callee) === 'URL')
      workers.push(target(script.path, nameOf(node.arguments[0]) ?? ''))
    if (node.type === 'Identifier' && isReferenced(node, parent)) values.add(node.name)
    if (node.type === 'JSXIdentifier') values.add(node.name)
    const bound =
      node.type === 'VariableDeclarator' ? [node.id] : 'params' in node ? node.params : []
    for (const pattern of bound)
      Object.keys(getBindingIdentifiers(pattern)).forEach((name) => shadows.add(name))
    return node
  })

  const loaded = workers
    .filter((path) => SCRIPT.test(path) && project.has(path))
    .map((path): Script => ({ path, type: 'unambiguous' }))
  for (const { source, declaration } of imports) {
    // TypeScript drops an import whose names serve only as types, or not at all. A name that is bound again may be either, and is left to the build.
    const needed = (name: string): boolean =>
      (values.has(name) && !shadows.has(name)) || !TYPESCRIPT.test(script.path)
    if (
      declaration?.specifiers.length &&
      !declaration.specifiers.some(({ local }) => needed(local.name) || values.has(local.name))
    )
      continue
    const file = locate(project, script.path, source.value, source.loc?.start.line)
    if (!file || /\?(raw|url)/.test(source.value)) continue
    if ((SCRIPT.test(file) || file.endsWith('.css')) && project.has(file))
      loaded.push({ path: file, type: 'module' })
    if (source.value.includes('?')) continue
    const exports = declaration?.specifiers.length ? exportsOf(project, file) : undefined
    if (declaration && exports) checkNames(project, script, declaration, exports, needed)
  }
  return loaded
}

/** Notes the packages that it needs, and gives the project's stylesheets that it imports. The build judges the rest. */
export function checkStylesheet(project: Project, path: string): Script[] {
  const text = project.read(path).replace(/\/\*[^]*?\*\//g, (comment) => comment.replace(/./g, ''))
  return [...text.matchAll(/@(?:import|plugin)\s+["']([^"']+)["']/g)].flatMap(
    ({ 1: name = '', index }): Script[] => {
      const file = target(path, name)
      if (project.has(file)) return file.endsWith('.css') ? [{ path: file, type: 'module' }] : []
      if (/^(@\w|\w[^.]*(\/|$))/.test(name) && project.job.kind !== 'plain')
        locate(project, path, name, text.slice(0, index).split('\n').length)
      return []
    },
  )
}

function locate(project: Project, path: string, name: string, line?: number): string | undefined {
  const plain = project.job.kind === 'plain'
  const place = { path, line }
  const unresolved = (cause: string): undefined =>
    void project.report({
      severity: 'error',
      code: 'unresolved_import',
      message: `"${name}" cannot be found.`,
      cause,
      ...place,
    })
  if (isUrl(name)) return undefined
  if (/^\.{0,2}(\/|$)/.test(name) || (name.startsWith('@/') && !plain)) {
    const wanted = target(path, name)
    const file = plain
      ? [wanted].find((file) => project.has(file))
      : findFile((file) => project.has(file), wanted)
    if (file || wanted.startsWith('node_modules/') || project.has(`public/${wanted}`)) return file
    return unresolved(missingCause(project, wanted))
  }
  if (plain)
    return project.hasImportMap
      ? undefined
      : unresolved('This project has no packages. A path starts with ./ or /.')
  const wanted = packageName(name)
  if (project.job.packages.includes(wanted)) return packageEntry(name)
  if (isBuiltin(name) || /^(server|client)-only$/.test(name)) return undefined
  // A stranger's package may well have the name of one of the project's folders.
  const own = [name, `src/${name}`, `src/${name.replace(/^[@~]\/?/, '')}`].map((path) =>
    findFile((file) => project.has(file), path),
  )
  const file = own.find((file) => file && file !== path)
  if (file || /^(src|~|components|hooks|lib|pages|utils)$/.test(wanted)) {
    return unresolved(
      `A path of the project starts with ./ or @/${file ? `, if ${file} is meant. A package must be installed first` : ''}.`,
    )
  }
  if (!project.undeclared.some((known) => known.name === wanted))
    project.undeclared.push({ name: wanted, ...place })
  return undefined
}

function checkNames(
  project: Project,
  script: Script,
  declaration: ImportDeclaration,
  { names, defaultName }: Exports,
  needed: (name: string) => boolean,
): void {
  const { source, specifiers } = declaration
  const wrong: string[] = []
  const clauses = specifiers.map((specifier) => {
    const local = specifier.local.name
    if (specifier.type === 'ImportNamespaceSpecifier') return undefined
    const name =
      specifier.type === 'ImportSpecifier' ? (nameOf(specifier.imported) ?? '') : 'default'
    const type =
      specifier.type === 'ImportSpecifier' && specifier.importKind === 'type' ? 'type ' : ''
    if (names.has(name) || type || !needed(local)) return { name, local, type }
    const evident =
      name === defaultName ? 'default' : spelledAlike(names, name === 'default' ? local : name)
    if (evident) wrong.push(name)
    else {
      const near = nearest(names, name === 'default' ? local : name).join(', ')
      const cause = `The name was guessed, or the export is missing.${near && ` The nearest exports are: ${near}.`}`
      const message = `"${source.value}" has no export named ${name}.`
      project.report({
        severity: 'error',
        code: 'missing_export',
        message,
        path: script.path,
        line: specifier.loc?.start.line,
        cause,
      })
    }
    return { name: evident ?? name, local, type }
  })
  if (wrong.length === 0) return

  const known = clauses.filter((clause) => clause !== undefined)
  const first = known.find(({ name, type }) => name === 'default' && !type)
  const named = known
    .filter((clause) => clause !== first)
    .map(({ name, local, type }) => type + (name === local ? name : `${name} as ${local}`))
  const text = `import ${[first?.local, named.length > 0 && `{ ${named.join(', ')} }`].filter(Boolean).join(', ')} from `
  const message = `"${source.value}" has no export named ${wrong.join(' or ')}.`
  const cause = `It should be: ${text}"${source.value}"`
  const finding = {
    severity: 'error',
    code: 'missing_export',
    message,
    path: script.path,
    line: declaration.loc?.start.line,
    cause,
  } as const
  if (script.inline || known.length < clauses.length) return project.report(finding)
  project.mend(
    finding,
    { start: declaration.start ?? 0, end: source.start ?? 0, text },
    `It is now: ${text}"${source.value}".`,
  )
}

/** The name itself, or the only one that differs from it in the case of inner letters. A function is never taken for a component. */
function spelledAlike(names: Set<string>, wanted: string): string | undefined {
  if (names.has(wanted)) return wanted
  const alike = [...names].filter(
    (name) => name[0] === wanted[0] && name.toLowerCase() === wanted.toLowerCase(),
  )
  return alike.length === 1 ? alike[0] : undefined
}

function nearest(names: Set<string>, wanted: string): string[] {
  const pairs = (name: string): string[] =>
    [...name].map((_, at) => ` ${name.toLowerCase()}`.slice(at, at + 2))
  const own = new Set(pairs(wanted))
  const likeness = (name: string): number =>
    pairs(name).filter((pair) => own.has(pair)).length / (name.length + wanted.length)
  return [...names]
    .map((name) => ({ name, score: likeness(name) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, 6)
    .map(({ name }) => name)
}
