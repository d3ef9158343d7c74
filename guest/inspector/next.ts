// Checks the entry points of a Next.js app, and reads its routes from its folders.
import { exportsOf } from './exports'
import { checkMetadata } from './page'
import { nameOf, parseFile, walk } from './parse'
import type { Project, Script } from './project'

const SPECIAL = /^src\/app\/(.*\/)?(page|layout|template|loading|error|not-found)\.[jt]sx?$/

/** Gives the files that Next.js loads by their names. */
export function checkNextApp(project: Project): Script[] {
  const missing = (path: string, message: string, cause?: string): void =>
    project.report({ severity: 'error', code: 'missing_entry', message, path, cause })
  const stray = project.job.files.find((file) => /^(app|pages)\//.test(file))
  if (stray)
    missing(
      stray,
      'Next.js would take this folder in place of src/app.',
      'Pages belong in src/app.',
    )

  const special = project.job.files.filter((file) => SPECIAL.test(file) && !file.includes('/_'))
  const at = (role: string): Map<string, string> => {
    const files = special.filter((file) => SPECIAL.exec(file)?.[2] === role)
    return new Map(files.map((file) => [routeOf(file), file]))
  }
  const [pages, layouts] = [at('page'), at('layout')]
  for (const file of special.filter((file) => SPECIAL.exec(file)?.[2] === 'page')) {
    const other = pages.get(routeOf(file))
    if (other !== file)
      missing(
        file,
        `It and ${other} are both the page ${routeOf(file)}.`,
        'One of the two must be deleted.',
      )
  }
  if (!pages.has('/')) missing('src/app/page.tsx', 'The app has no front page.')
  if (!layouts.has('/')) missing('src/app/layout.tsx', 'The app has no root layout.')
  for (const file of special) {
    if (exportsOf(project, file)?.names.has('default') === false)
      missing(file, 'It has no default export.')
  }
  project.routes.push(...[...pages.keys()].filter((route) => !/[[@]/.test(route)))

  const fields = new Map<string | undefined, string>()
  const roots = [layouts.get('/'), pages.get('/')].filter((path) => path !== undefined)
  for (const path of roots) {
    const { tree } = parseFile(project, { path, type: 'module' })
    if (!tree) continue
    walk(tree.program, false, (node, inMetadata) => {
      if (inMetadata && node.type === 'ObjectProperty')
        fields.set(nameOf(node.key), nameOf(node.value) ?? 'computed')
      return (
        inMetadata || ('id' in node && /^(metadata|generateMetadata)$/.test(nameOf(node.id) ?? ''))
      )
    })
  }
  if (roots[0]) checkMetadata(project, roots[0], fields.get('title'), fields.get('description'))
  return special.map((path) => ({ path, type: 'module' }))
}

/** A folder in brackets is a group, and no part of the address. */
function routeOf(file: string): string {
  return '/' + (SPECIAL.exec(file)?.[1] ?? '').replace(/\(.*?\)\//g, '').replace(/\/$/, '')
}
