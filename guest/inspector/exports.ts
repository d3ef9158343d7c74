// The names that a module exports.
import type { Node } from '@babel/types'
import { nameOf, parseFile, SCRIPT, walk } from './parse'
import type { Project } from './project'
import { findFile, isOnDisk, packageEntry, target } from './resolve'

export interface Exports {
  names: Set<string>
  /** What the default export is called in its own file. */
  defaultName?: string
}

const known = new Map<string, Exports | undefined>()

/** Packages cannot change within a sandbox. */
export function forgetOwnExports(): void {
  for (const path of known.keys()) if (!path.startsWith('node_modules/')) known.delete(path)
}

/** Undefined unless all of them can be told, which they cannot of CommonJS. */
export function exportsOf(project: Project, path: string): Exports | undefined {
  if (!known.has(path)) {
    // A circle of `export *` comes back to this.
    known.set(path, undefined)
    known.set(path, SCRIPT.test(path) ? read(project, path) : undefined)
  }
  return known.get(path)
}

function read(project: Project, path: string): Exports | undefined {
  const body = parseFile(project, { path, type: 'module' }).tree?.program.body ?? []
  if (!body.some((node) => node.type.startsWith('Export'))) return undefined
  const exports: Exports = { names: new Set() }
  for (const node of body) {
    if (node.type === 'ExportDefaultDeclaration') {
      exports.names.add('default')
      exports.defaultName = nameOf(
        'id' in node.declaration ? node.declaration.id : node.declaration,
      )
    } else if (node.type === 'ExportNamedDeclaration') {
      node.specifiers.forEach(({ exported }) => exports.names.add(nameOf(exported) ?? ''))
      if (node.declaration) declared(node.declaration).forEach((name) => exports.names.add(name))
    } else if (node.type === 'ExportAllDeclaration') {
      const source = node.source.value
      const file = /^(\.|@\/)/.test(source)
        ? findFile(isOnDisk, target(path, source))
        : packageEntry(source)
      const inner = file && exportsOf(project, file)
      if (!inner) return undefined
      inner.names.forEach((name) => name === 'default' || exports.names.add(name))
    }
  }
  return exports
}

function declared(declaration: Node): string[] {
  const names: string[] = []
  for (const part of declaration.type === 'VariableDeclaration'
    ? declaration.declarations
    : [declaration]) {
    if (!('id' in part && part.id)) continue
    walk(part.id, true, (node) => {
      if (node.type === 'Identifier') names.push(node.name)
      return node.type !== 'TSTypeAnnotation' || null
    })
  }
  return names
}
