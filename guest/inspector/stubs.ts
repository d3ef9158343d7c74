// Finds code that was promised and not written. It breaks nothing by itself, so it is a warning.
import type { File } from '@babel/types'
import { nameOf, walk } from './parse'
import type { Project } from './project'

const MARKER = /^[\s*]*(TODO|FIXME)\b/
const PROMISE =
  /\b(logic|code|implementation|content) (would |will )?(goes|go) here\b|^[\s*]*(implement|add) (this|me|your|later)\b|^[\s*.…]*(the )?rest of (the |your )?(code|file|component)\b/i

export function checkStubs(project: Project, path: string, tree: File): void {
  const promises = new Set(
    tree.comments?.filter(({ value }) => MARKER.test(value) || PROMISE.test(value)),
  )
  const stub = (line?: number): void =>
    project.report({
      severity: 'warning',
      code: 'stub',
      message: 'This function was left unwritten.',
      path,
      line,
    })
  walk(tree.program, true, (node) => {
    const body =
      'params' in node && 'body' in node && node.body.type === 'BlockStatement'
        ? node.body
        : undefined
    if (!body) return true
    const [only, more] = body.body
    const thrown =
      only?.type === 'ThrowStatement' &&
      only.argument.type === 'NewExpression' &&
      nameOf(only.argument.arguments[0])
    if (!more && thrown && /not (yet )?implemented/i.test(thrown)) stub(node.loc?.start.line)
    const inside = [...promises].filter(
      ({ start = 0 }) => start > (body.start ?? 0) && start < (body.end ?? 0),
    )
    if (!only && inside.length > 0) {
      inside.forEach((comment) => promises.delete(comment))
      stub(node.loc?.start.line)
    }
    return true
  })
  for (const { loc } of promises) {
    project.report({
      severity: 'warning',
      code: 'placeholder',
      message: 'A comment stands in for code.',
      path,
      line: loc?.start.line,
    })
  }
}
