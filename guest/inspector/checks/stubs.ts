// Finds code that was promised and not written. That breaks nothing by itself, so it is a warning.
import type { BlockStatement, Comment, File, Node } from '@babel/types'
import type { Project } from '../project'
import { nameOf, walk } from '../syntax'

/** The comments that stand in for code. */
const PLACEHOLDERS = [
  /^[\s*]*(TODO|FIXME)\b/,
  /\b(logic|code|implementation|content) (would |will )?(goes|go) here\b/i,
  /^[\s*]*(implement|add) (this|me|your|later)\b/i,
  /^[\s*.…]*(the )?rest of (the |your )?(code|file|component)\b/i,
]

/** Reports functions that were left unwritten, and any other comment that stands in for code. */
export function checkStubs(project: Project, path: string, tree: File): void {
  const placeholders = new Set(tree.comments?.filter(isPlaceholder))

  walk(tree.program, undefined, (node) => {
    const body = functionBody(node)
    if (body && (onlyThrowsNotImplemented(body) || takePlaceholders(body, placeholders))) {
      const message = 'This function was left unwritten.'
      const line = node.loc?.start.line
      project.report({ severity: 'warning', code: 'stub', message, path, line })
    }
    return undefined
  })

  for (const comment of placeholders) {
    const message = 'A comment stands in for code.'
    const line = comment.loc?.start.line
    project.report({ severity: 'warning', code: 'placeholder', message, path, line })
  }
}

function isPlaceholder(comment: Comment): boolean {
  return PLACEHOLDERS.some((pattern) => pattern.test(comment.value))
}

function functionBody(node: Node): BlockStatement | undefined {
  const isFunction = 'params' in node && 'body' in node
  return isFunction && node.body.type === 'BlockStatement' ? node.body : undefined
}

function onlyThrowsNotImplemented({ body: statements }: BlockStatement): boolean {
  const [first] = statements
  if (statements.length > 1 || first?.type !== 'ThrowStatement') return false
  if (first.argument.type !== 'NewExpression') return false

  return /not (yet )?implemented/i.test(nameOf(first.argument.arguments[0]) ?? '')
}

/**
 * Returns whether a body holds placeholders and no code. They are then removed from the set, so
 * that they are not reported a second time.
 */
function takePlaceholders(body: BlockStatement, placeholders: Set<Comment>): boolean {
  if (body.body.length > 0) return false

  const inside = [...placeholders].filter(
    ({ start = 0 }) => start > (body.start ?? 0) && start < (body.end ?? 0),
  )
  for (const comment of inside) placeholders.delete(comment)
  return inside.length > 0
}
