// The static checks: reads the project in the working folder, and runs none of it.
import type { File } from '@babel/types'
import type { InspectorAnswer, InspectorJob } from '../generated/inspector'
import { forgetOwnExports } from './exports'
import { checkImports, checkStylesheet } from './imports'
import { checkNextApp } from './next'
import { checkPage } from './page'
import { forgetUnusedTrees, parseFile, SCRIPT } from './parse'
import { Project, type Script } from './project'
import { declaredRoutes, usesHashRouter } from './routes'
import { checkStubs } from './stubs'

export default function inspect(job: InspectorJob): InspectorAnswer {
  forgetOwnExports()
  forgetUnusedTrees()
  const project = new Project(job)
  const seen = checkLoaded(project)
  for (const path of job.files) {
    if (!SCRIPT.test(path) || seen.has(path) || path.startsWith('public/')) continue
    const tree = readable(project, { path, type: 'unambiguous' }, false)
    if (tree && job.kind === 'imported') noteRoutes(project, tree)
  }
  checkStarter(project, seen)
  return project.inspection()
}

function entries(project: Project): Script[] {
  const { kind, files } = project.job
  // An imported toolchain has aliases and entry points of its own, so what it loads is left to its build.
  if (kind === 'imported') return []
  if (kind === 'next') return checkNextApp(project)
  const pages = files.filter((file) =>
    kind === 'plain' ? file.endsWith('.html') : file === 'index.html',
  )
  return pages.flatMap((page) => checkPage(project, page))
}

function readable(
  project: Project,
  script: Script,
  used: boolean,
): ReturnType<typeof parseFile>['tree'] {
  const { tree, fault } = parseFile(project, script)
  if (fault) project.report({ ...fault, severity: used ? fault.severity : 'warning' })
  return tree
}

function noteRoutes(project: Project, tree: File): void {
  project.routes.push(...declaredRoutes(tree))
  project.routesByHash ||= usesHashRouter(tree)
}

/** Only what the app loads can break it, so the walk starts at its entry points. Gives the files that it came to. */
function checkLoaded(project: Project): Set<string> {
  const queue = entries(project)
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
    const tree = readable(project, script, true)
    if (!tree) continue
    queue.push(...checkImports(project, script, tree))
    noteRoutes(project, tree)
    if (!project.job.untouched.includes(script.path)) checkStubs(project, script.path, tree)
  }
  return seen
}

function checkStarter(project: Project, seen: Set<string>): void {
  const { kind, files, untouched } = project.job
  const front = {
    plain: 'index.html',
    vite: 'src/App.tsx',
    next: 'src/app/page.tsx',
    imported: '',
  }[kind]
  if (
    untouched.includes(front) &&
    (kind === 'plain' ? untouched.includes('script.js') : seen.has(front))
  ) {
    const message = "The front page is still the template's, which says “Nothing here yet”."
    // An app that was written where nothing loads it has not been built at all.
    const astray = files.find(
      (file) =>
        !seen.has(file) &&
        !untouched.includes(file) &&
        (kind === 'plain' ? file.endsWith('/index.html') : /\.[jt]sx$/.test(file)),
    )
    const cause = astray && `Nothing loads ${astray}. The app starts at ${front}.`
    project.report({
      severity: astray ? 'error' : 'warning',
      code: 'starter_page',
      message,
      path: front,
      cause,
    })
  }
}
