// The static checks. They read the project in the working folder, and run none of it.
import type { File } from '@babel/types'
import type { InspectorAnswer, InspectorJob, ProjectKind } from '../generated/inspector'
import { checkImportOrder } from './checks/importOrder'
import { checkImports, checkStylesheet } from './checks/imports'
import { checkNextApp } from './checks/next'
import { checkPage } from './checks/page'
import { checkRouterPackages } from './checks/router'
import { checkStubs } from './checks/stubs'
import { checkTailwindConfig } from './checks/tailwind'
import { importsTailwind, readStatements } from './css'
import { forgetProjectExports } from './exports'
import { forgetUnusedTrees, parseFile, SCRIPT_FILE } from './parse'
import { Project, type Script } from './project'
import { declaredRoutes, usesHashRouter } from './routes'

/** The file that holds each template's front page. */
const FRONT_PAGES: Partial<Record<ProjectKind, string>> = {
  plain: 'index.html',
  vite: 'src/App.tsx',
  next: 'src/app/page.tsx',
}

/** Runs every check. The module stays loaded between jobs, and parses only what has changed. */
export default function inspect(job: InspectorJob): InspectorAnswer {
  forgetProjectExports()
  forgetUnusedTrees()

  const project = new Project(job)
  const loaded = checkLoadedFiles(project)
  checkOtherScripts(project, loaded)
  checkStarterPage(project, loaded)
  checkStylesheets(project, loaded)
  checkRouter(project, loaded)
  return project.answer()
}

/** Checks the files that the app loads, from its entry points on, and returns their paths. */
function checkLoadedFiles(project: Project): Set<string> {
  const loaded = new Set<string>()
  const queue = checkEntryPoints(project)

  // The loop also reaches what is pushed while it runs.
  for (const script of queue) {
    if (!script.inline) {
      if (loaded.has(script.path)) continue
      loaded.add(script.path)
    }

    if (script.path.endsWith('.css')) queue.push(...checkStylesheet(project, script.path))
    else queue.push(...checkScript(project, script))
  }
  return loaded
}

/** Checks the app's pages, and returns the scripts that it starts with. */
function checkEntryPoints(project: Project): Script[] {
  const { kind, files } = project.job
  switch (kind) {
    case 'plain':
      return files
        .filter((file) => file.endsWith('.html'))
        .flatMap((page) => checkPage(project, page))
    case 'vite':
      return project.has('index.html') ? checkPage(project, 'index.html') : []
    case 'next':
      return checkNextApp(project)
    case 'imported':
      // Its toolchain has aliases and entry points of its own, so only its build can tell.
      return []
  }
}

/** Checks a script that the app loads, and returns the files that it loads in turn. */
function checkScript(project: Project, script: Script): Script[] {
  const { tree, problem } = parseFile(project, script)
  if (problem) project.report(problem)
  if (!tree) return []

  const imported = checkImports(project, script, tree)
  collectRoutes(project, tree)
  if (!project.job.untouched.includes(script.path)) checkStubs(project, script.path, tree)
  return imported
}

/** Parses the scripts that nothing loads. They cannot break the app, so they get only warnings. */
function checkOtherScripts(project: Project, loaded: Set<string>): void {
  for (const path of project.job.files) {
    if (!SCRIPT_FILE.test(path) || loaded.has(path) || path.startsWith('public/')) continue

    const { tree, problem } = parseFile(project, { path, type: 'unambiguous' })
    if (problem) project.report({ ...problem, severity: 'warning' })
    if (tree && project.job.kind === 'imported') collectRoutes(project, tree)
  }
}

/** Checks what makes a build leave out styles without a word. */
function checkStylesheets(project: Project, loaded: Set<string>): void {
  const { kind, files } = project.job
  const all = files.filter((file) => file.endsWith('.css'))

  if (kind === 'plain') {
    checkImportOrder(project, all)
  } else if (kind === 'imported') {
    // Of its toolchain, only the ways of Tailwind 4 are known.
    const usesTailwind = (path: string) => readStatements(project.read(path)).some(importsTailwind)
    checkImportOrder(project, all.filter(usesTailwind))
  } else {
    const used = all.filter((file) => loaded.has(file))
    checkImportOrder(project, used)
    checkTailwindConfig(project, used)
  }
}

function checkRouter(project: Project, loaded: Set<string>): void {
  const { kind, files } = project.job
  if (kind === 'plain') return

  const isUsed = (file: string) =>
    kind === 'imported' ? project.read(file).includes('react-router') : loaded.has(file)
  checkRouterPackages(
    project,
    files.filter((file) => SCRIPT_FILE.test(file) && isUsed(file)),
  )
}

function collectRoutes(project: Project, tree: File): void {
  project.routes.push(...declaredRoutes(tree))
  project.routesByHash ||= usesHashRouter(tree)
}

/** Reports an app whose front page is still the template's. */
function checkStarterPage(project: Project, loaded: Set<string>): void {
  const { kind, files, untouched } = project.job
  const frontPage = FRONT_PAGES[kind]
  if (!frontPage || !untouched.includes(frontPage)) return

  const isShown = kind === 'plain' ? untouched.includes('script.js') : loaded.has(frontPage)
  if (!isShown) return

  // An app that was written where nothing loads it has not been built at all, which is an error.
  const pageFile = kind === 'plain' ? /\/index\.html$/ : /\.[jt]sx$/
  const unusedPage = files.find(
    (file) => pageFile.test(file) && !loaded.has(file) && !untouched.includes(file),
  )
  project.report({
    severity: unusedPage ? 'error' : 'warning',
    code: 'starter_page',
    message: "The front page is still the template's, which says “Nothing here yet”.",
    path: frontPage,
    cause: unusedPage && `Nothing loads ${unusedPage}. The app starts at ${frontPage}.`,
  })
}
