// Makes a tailwind.config.js count. Tailwind 4 reads one only through `@config`.
import { posix } from 'node:path'
import { importsTailwind, lineEndOf, readStatements, removal } from '../css'
import { parseFile } from '../parse'
import type { Project } from '../project'
import { resolvePath } from '../resolve'
import { checkRequiredPackages } from './imports'

const CONFIG_FILE = /^tailwind\.config\.[cm]?[jt]s$/

/** Links the project's Tailwind configuration to its stylesheets, or unlinks one that is gone. */
export function checkTailwindConfig(project: Project, stylesheets: string[]): void {
  const config = project.job.files.find((file) => CONFIG_FILE.test(file))
  const linked = stylesheets.filter((path) => checkStylesheet(project, path, config))
  if (!config || linked.length === 0) return

  // Its plugins must be installed. A syntax error in it is reported with the other scripts.
  const { tree } = parseFile(project, { path: config, type: 'unambiguous' })
  if (tree) checkRequiredPackages(project, config, tree)
}

/** Returns whether the stylesheet imports Tailwind. */
function checkStylesheet(project: Project, path: string, config: string | undefined): boolean {
  const css = project.read(path)
  const statements = readStatements(css)
  const tailwind = statements.find(importsTailwind)
  if (!tailwind) return false

  const link = statements.find(({ keyword }) => keyword === 'config')
  if (link) {
    const file = resolvePath(path, link.target)
    if (CONFIG_FILE.test(file) && !project.has(file)) {
      const message = `It loads ${file}, which does not exist.`
      const finding = { severity: 'error', code: 'tailwind_config', message, path } as const
      project.fix({ ...finding, line: link.line }, removal(css, link), 'That line was removed.')
    }
  } else if (config) {
    const relative = posix.relative(posix.dirname(path), config)
    const line = `@config '${relative.startsWith('.') ? relative : `./${relative}`}';`
    const finding = {
      severity: 'warning',
      code: 'tailwind_config',
      message: `Tailwind 4 does not read ${config} by itself.`,
      path,
      line: tailwind.line,
      cause: `Add ${line} after the imports, or define the theme here in @theme.`,
    } as const

    const lastImport = statements.findLast(({ isUrlFunction }) => !isUrlFunction) ?? tailwind
    const semicolon = css[lastImport.end - 1] === ';' ? '' : ';'
    const text = semicolon + lineEndOf(css) + line
    const edit = { start: lastImport.end, end: lastImport.end, text }
    project.fix(finding, edit, `The stylesheet now loads it with ${line}`)
  }
  return true
}
