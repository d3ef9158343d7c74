// The routes that a script declares for a client-side router, for the browser check to visit.
import { posix } from 'node:path'
import type { File, Node } from '@babel/types'
import { nameOf, walk } from './parse'

/** Without those that take parameters: links lead to them. */
export function declaredRoutes(tree: File): string[] {
  const routes: string[] = []
  walk(tree.program, '', (node, parent) => {
    const name = nameOf(
      node.type === 'JSXElement' ? node.openingElement.name : 'callee' in node ? node.callee : null,
    )
    if (/^(Routes|useRoutes|create\w+Router|createRoutesFromElements)$/.test(name ?? ''))
      return parent || '/'
    const path = routePath(node)
    if (path === undefined || !(parent || path.startsWith('/'))) return parent
    const route = path.startsWith('/') ? path : posix.join(parent, path)
    if (!/[:*]/.test(route)) routes.push(route)
    return route
  })
  return routes
}

/** Of `<Route path="…">`, or of `{ path: '…', element }`. */
function routePath(node: Node): string | undefined {
  let fields: [Node, Node | null | undefined][] = []
  if (node.type === 'JSXElement' && nameOf(node.openingElement.name) === 'Route') {
    fields = node.openingElement.attributes.flatMap((field) =>
      field.type === 'JSXAttribute' ? [[field.name, field.value]] : [],
    )
  } else if (node.type === 'ObjectExpression') {
    fields = node.properties.flatMap((field) =>
      field.type === 'ObjectProperty' ? [[field.key, field.value]] : [],
    )
    if (!fields.some(([key]) => /^(element|Component|lazy)$/.test(nameOf(key) ?? '')))
      return undefined
  }
  const value = fields.find(([key]) => nameOf(key) === 'path')?.[1]
  return value?.type === 'StringLiteral' ? value.value : undefined
}

export function usesHashRouter({ program }: File): boolean {
  const imported = program.body.flatMap((node) =>
    node.type === 'ImportDeclaration' ? node.specifiers : [],
  )
  return imported.some(
    (specifier) => 'imported' in specifier && /HashRouter$/.test(nameOf(specifier.imported) ?? ''),
  )
}
