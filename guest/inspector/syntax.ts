// Helpers for reading Babel's syntax trees.
import type { Node } from '@babel/types'

/** What a visitor returns to leave a node's children out. */
export const SKIP = Symbol('skip')

/**
 * Visits every node in source order, without recursion, which deep nesting could overflow.
 * What `visit` returns for a node is the context that its children get.
 */
export function walk<T>(
  root: Node,
  rootContext: T,
  visit: (node: Node, context: T) => T | typeof SKIP,
): void {
  const stack = [{ node: root, context: rootContext }]
  for (let next = stack.pop(); next; next = stack.pop()) {
    const context = visit(next.node, next.context)
    if (context === SKIP) continue

    const fields = Object.values(next.node).flat() as (Node | null | undefined)[]
    for (const child of fields.reverse()) {
      if (typeof child?.type === 'string') stack.push({ node: child, context })
    }
  }
}

/** Returns the name of an identifier, or the value of a string. */
export function nameOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'Identifier' || node?.type === 'JSXIdentifier') return node.name
  return node?.type === 'StringLiteral' ? node.value : undefined
}
