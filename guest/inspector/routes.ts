// Finds the routes that a script declares for a client-side router, for the browser check to visit.
import { posix } from 'node:path'
import type { File, Node } from '@babel/types'
import { nameOf, walk } from './syntax'

/** The components and functions that hold a table of routes. */
const ROUTER = /^(Routes|useRoutes|create\w+Router|createRoutesFromElements)$/

/** The fields that tell a route object from any other object with a `path`. */
const ROUTE_CONTENT = /^(element|Component|lazy)$/

/** Returns a script's routes. Those with parameters are left out: links lead to them. */
export function declaredRoutes(tree: File): string[] {
  const routes: string[] = []

  // The context is the enclosing route, which is empty outside a router.
  walk<string>(tree.program, '', (node, parentRoute) => {
    if (isRouter(node)) return parentRoute || '/'

    const path = routePath(node)
    if (path === undefined) return parentRoute
    const isAbsolute = path.startsWith('/')
    if (!isAbsolute && !parentRoute) return parentRoute

    const route = isAbsolute ? path : posix.join(parentRoute, path)
    if (!/[:*]/.test(route)) routes.push(route)
    return route
  })
  return routes
}

/** Returns whether a script imports a router that keeps its route after the `#`. */
export function usesHashRouter({ program }: File): boolean {
  const specifiers = program.body.flatMap((statement) =>
    statement.type === 'ImportDeclaration' ? statement.specifiers : [],
  )
  return specifiers.some(
    (specifier) => 'imported' in specifier && nameOf(specifier.imported)?.endsWith('HashRouter'),
  )
}

function isRouter(node: Node): boolean {
  if (node.type === 'JSXElement') return ROUTER.test(nameOf(node.openingElement.name) ?? '')
  return 'callee' in node && ROUTER.test(nameOf(node.callee) ?? '')
}

/** Returns the path of `<Route path="…">`, or of `{ path: '…', element }`. */
function routePath(node: Node): string | undefined {
  let value: Node | null | undefined
  if (node.type === 'JSXElement' && nameOf(node.openingElement.name) === 'Route') {
    const attributes = node.openingElement.attributes.filter((item) => item.type === 'JSXAttribute')
    value = attributes.find(({ name }) => nameOf(name) === 'path')?.value
  } else if (node.type === 'ObjectExpression') {
    const properties = node.properties.filter((item) => item.type === 'ObjectProperty')
    if (!properties.some(({ key }) => ROUTE_CONTENT.test(nameOf(key) ?? ''))) return undefined
    value = properties.find(({ key }) => nameOf(key) === 'path')?.value
  }
  return value?.type === 'StringLiteral' ? value.value : undefined
}
