// Finds the names that a module exports.
import type { Node } from '@babel/types'
import { parseFile, SCRIPT_FILE } from './parse'
import type { Project } from './project'
import { findFile, isOnDisk, packageEntry, resolvePath } from './resolve'
import { nameOf, SKIP, walk } from './syntax'

export interface Exports {
  names: Set<string>
  /** What the default export is called in its own file. */
  defaultName?: string
}

const cache = new Map<string, Exports | undefined>()

/** Drops what is cached of the project's own files. Packages cannot change within a sandbox. */
export function forgetProjectExports(): void {
  for (const path of cache.keys()) {
    if (!path.startsWith('node_modules/')) cache.delete(path)
  }
}

/** Returns a module's exports, or undefined unless all are known. Those of CommonJS never are. */
export function exportsOf(project: Project, path: string): Exports | undefined {
  if (!cache.has(path)) {
    // A cycle of `export *` finds this entry, and ends.
    cache.set(path, undefined)
    if (SCRIPT_FILE.test(path)) cache.set(path, readExports(project, path))
  }
  return cache.get(path)
}

function readExports(project: Project, path: string): Exports | undefined {
  const statements = parseFile(project, { path, type: 'module' }).tree?.program.body ?? []
  if (!statements.some(({ type }) => type.startsWith('Export'))) return undefined

  const names = new Set<string>()
  let defaultName: string | undefined
  for (const statement of statements) {
    if (statement.type === 'ExportDefaultDeclaration') {
      const { declaration } = statement
      names.add('default')
      defaultName = nameOf('id' in declaration ? declaration.id : declaration)
    } else if (statement.type === 'ExportNamedDeclaration') {
      for (const { exported } of statement.specifiers) names.add(nameOf(exported) ?? '')
      for (const name of declaredNames(statement.declaration)) names.add(name)
    } else if (statement.type === 'ExportAllDeclaration') {
      const reexported = reexportedNames(project, path, statement.source.value)
      if (!reexported) return undefined
      for (const name of reexported) names.add(name)
    }
  }
  return { names, defaultName }
}

/** Returns the names that `export * from` passes on, or undefined if they are not known. */
function reexportedNames(project: Project, from: string, specifier: string): string[] | undefined {
  const isRelative = /^(\.|@\/)/.test(specifier)
  const file = isRelative
    ? findFile(isOnDisk, resolvePath(from, specifier))
    : packageEntry(specifier)
  const exports = file ? exportsOf(project, file) : undefined
  return exports && [...exports.names].filter((name) => name !== 'default')
}

/** Returns the names that a declaration binds, including those in destructuring patterns. */
function declaredNames(declaration: Node | null | undefined): string[] {
  if (!declaration) return []

  const names: string[] = []
  const parts =
    declaration.type === 'VariableDeclaration' ? declaration.declarations : [declaration]
  for (const part of parts) {
    if (!('id' in part && part.id)) continue
    walk(part.id, undefined, (node) => {
      if (node.type === 'Identifier') names.push(node.name)
      return node.type === 'TSTypeAnnotation' ? SKIP : undefined
    })
  }
  return names
}
