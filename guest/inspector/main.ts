// The static checks: reads the project in the working folder, and runs none of it.
// Takes a `Job` from the file named first, and writes an `Inspection` over it.
import fs from 'node:fs'
import { checkImports, checkStylesheet } from './imports'
import { checkNextApp } from './next'
import { checkPage } from './page'
import { parseFile, SCRIPT } from './parse'
import { type Job, Project, type Script } from './project'
import { declaredRoutes, usesHashRouter } from './routes'
import { checkStubs } from './stubs'

const jobFile = process.argv[2] ?? ''
const project = new Project(JSON.parse(fs.readFileSync(jobFile, 'utf8')) as Job)
const { kind, files, untouched } = project.job

function entries(): Script[] {
  if (kind === 'next') return checkNextApp(project)
  const pages = files.filter((file) => (kind === 'plain' ? file.endsWith('.html') : file === 'index.html'))
  return pages.flatMap((page) => checkPage(project, page))
}

function readable(script: Script, used: boolean): ReturnType<typeof parseFile>['tree'] {
  const { tree, fault } = parseFile(project, script)
  if (fault) project.report({ ...fault, severity: used ? fault.severity : 'warning' })
  return tree
}

// Only what the app loads can break it, so the walk starts at its entry points.
const queue = entries()
const seen = new Set<string>()
for (const script of queue) {
  if (!script.inline) {
    if (seen.has(script.path)) continue
    seen.add(script.path)
  }
  if (script.path.endsWith('.css')) {
    queue.push(...checkStylesheet(project, script.path))
    continue
  }
  const tree = readable(script, true)
  if (!tree) continue
  queue.push(...checkImports(project, script, tree))
  project.routes.push(...declaredRoutes(tree))
  project.routesByHash ||= usesHashRouter(tree)
  if (!untouched.includes(script.path)) checkStubs(project, script.path, tree)
}
for (const path of files) {
  if (SCRIPT.test(path) && !seen.has(path) && !path.startsWith('public/'))
    readable({ path, type: 'unambiguous' }, false)
}

const front = { plain: 'index.html', vite: 'src/App.tsx', next: 'src/app/page.tsx' }[kind]
if (untouched.includes(front) && (kind === 'plain' ? untouched.includes('script.js') : seen.has(front))) {
  const message = "The front page is still the template's, which says “Nothing here yet”."
  // An app that was written where nothing loads it has not been built at all.
  const astray = files.find(
    (file) =>
      !seen.has(file) &&
      !untouched.includes(file) &&
      (kind === 'plain' ? file.endsWith('/index.html') : /\.[jt]sx$/.test(file)),
  )
  const cause = astray && `Nothing loads ${astray}. The app starts at ${front}.`
  project.report({ severity: astray ? 'error' : 'warning', code: 'starter_page', message, path: front, cause })
}
fs.writeFileSync(jobFile, JSON.stringify(project.inspection()))
