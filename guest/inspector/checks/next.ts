// Checks the entry points of a Next.js app, and reads its routes from its folders.
import { exportsOf } from '../exports'
import { parseFile } from '../parse'
import type { Project, Script } from '../project'
import { nameOf, walk } from '../syntax'
import { checkMetadata } from './page'

/** Matches a file that Next.js loads by its name. It captures the folder and that name. */
const ENTRY_FILE = /^src\/app\/(.*\/)?(page|layout|template|loading|error|not-found)\.[jt]sx?$/

/** Checks the app's pages and layouts, and returns the files that Next.js loads by their names. */
export function checkNextApp(project: Project): Script[] {
  const stray = project.job.files.find((file) => /^(app|pages)\//.test(file))
  if (stray) {
    const message = 'Next.js would take this folder in place of src/app.'
    reportEntry(project, stray, message, 'Pages belong in src/app.')
  }

  // A folder whose name starts with an underscore is private, and has no routes.
  const entries = project.job.files.filter((file) => ENTRY_FILE.test(file) && !file.includes('/_'))
  const pageFiles = entries.filter((file) => roleOf(file) === 'page')
  const pages = byRoute(pageFiles)
  const layouts = byRoute(entries.filter((file) => roleOf(file) === 'layout'))

  for (const file of pageFiles) {
    const other = pages.get(routeOf(file))
    if (other === file) continue
    const message = `It and ${other} are both the page ${routeOf(file)}.`
    reportEntry(project, file, message, 'One of the two must be deleted.')
  }
  if (!pages.has('/')) reportEntry(project, 'src/app/page.tsx', 'The app has no front page.')
  if (!layouts.has('/')) reportEntry(project, 'src/app/layout.tsx', 'The app has no root layout.')

  for (const file of entries) {
    const exports = exportsOf(project, file)
    if (exports && !exports.names.has('default')) {
      reportEntry(project, file, 'It has no default export.')
    }
  }

  // Neither a dynamic segment nor a parallel route has an address that could be visited.
  project.routes.push(...[...pages.keys()].filter((route) => !/[[@]/.test(route)))

  const rootFiles = [layouts.get('/'), pages.get('/')].filter((file) => file !== undefined)
  if (rootFiles[0]) {
    const metadata = readMetadata(project, rootFiles)
    checkMetadata(project, rootFiles[0], metadata.get('title'), metadata.get('description'))
  }
  return entries.map((path) => ({ path, type: 'module' }))
}

/** Returns the fields that files set in `metadata` or `generateMetadata`. A later file wins. */
function readMetadata(project: Project, files: string[]): Map<string | undefined, string> {
  const fields = new Map<string | undefined, string>()
  for (const path of files) {
    const { tree } = parseFile(project, { path, type: 'module' })
    if (!tree) continue

    walk<boolean>(tree.program, false, (node, isInMetadata) => {
      if (!isInMetadata) {
        return 'id' in node && /^(metadata|generateMetadata)$/.test(nameOf(node.id) ?? '')
      }
      if (node.type === 'ObjectProperty') {
        fields.set(nameOf(node.key), nameOf(node.value) ?? 'computed')
      }
      return true
    })
  }
  return fields
}

function byRoute(files: string[]): Map<string, string> {
  return new Map(files.map((file) => [routeOf(file), file]))
}

/** Returns what an entry file is for, such as `page` or `layout`. */
function roleOf(file: string): string | undefined {
  return ENTRY_FILE.exec(file)?.[2]
}

/** Returns an entry file's route. A folder in round brackets is a group, and no part of it. */
function routeOf(file: string): string {
  const folder = ENTRY_FILE.exec(file)?.[1] ?? ''
  return '/' + folder.replace(/\(.*?\)\//g, '').replace(/\/$/, '')
}

function reportEntry(project: Project, path: string, message: string, cause?: string): void {
  project.report({ severity: 'error', code: 'missing_entry', message, path, cause })
}
