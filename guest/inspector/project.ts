// The project under inspection, and what has been found in it.
import { isUtf8 } from 'node:buffer'
import fs from 'node:fs'
import type { Finding } from '../generated/finding'
import type { InspectorAnswer, InspectorJob, UndeclaredPackage } from '../generated/inspector'

/** A script or a stylesheet to check. */
export interface Script {
  path: string
  /** How to parse it. An `unambiguous` one is a module if it imports or exports anything. */
  type: 'module' | 'script' | 'unambiguous'
  /** The code and the first line of a script that is written in the page at `path`. */
  inline?: { code: string; line: number }
}

/** Replaces the characters of a file from `start` up to `end`. */
interface TextEdit {
  start: number
  end: number
  text: string
}

/** An edit, with the file that it is for. */
export type FileEdit = TextEdit & { path: string }

/** Gives the checks a project's files, and collects what they find. */
export class Project {
  readonly routes: string[] = []
  /** Whether a page has an import map, which gives bare names a meaning of its own. */
  hasImportMap = false
  /** Whether the app keeps its route after the `#` of the address. */
  routesByHash = false

  private readonly paths: Set<string>
  private readonly findings: Finding[] = []
  private undeclared: UndeclaredPackage[] = []
  private readonly edits = new Map<string, TextEdit[]>()

  constructor(readonly job: InspectorJob) {
    this.paths = new Set(job.files)
  }

  has(path: string): boolean {
    return this.paths.has(path)
  }

  read(path: string): string {
    return fs.readFileSync(path, 'utf8')
  }

  report(finding: Finding): void {
    this.findings.push(finding)
  }

  /** Records the use of a package that is not in package.json, unless an earlier use is known. */
  reportUndeclared(use: UndeclaredPackage): void {
    if (!this.undeclared.some(({ name }) => name === use.name)) this.undeclared.push(use)
  }

  /** Takes back the use of a package that a fix has removed. */
  forgetUndeclared(name: string): void {
    this.undeclared = this.undeclared.filter((use) => use.name !== name)
  }

  /** Returns whether a fix may change a file. One that is not UTF-8 would lose characters. */
  mayFix(path: string): boolean {
    return this.job.fixable.includes(path) && isUtf8(fs.readFileSync(path))
  }

  /** Fixes a finding with an edit, if its file may be changed. Otherwise reports it as it is. */
  fix(finding: Finding & { path: string }, edit: TextEdit, repair: string): void {
    this.fixAll(finding, [{ ...edit, path: finding.path }], repair)
  }

  /** Works like `fix`, with several edits. Either all of them are made, or none. */
  fixAll(finding: Finding, edits: FileEdit[], repair: string): void {
    if (!edits.every(({ path }) => this.mayFix(path))) {
      this.report(finding)
      return
    }

    for (const edit of edits) {
      const earlier = this.edits.get(edit.path) ?? []
      this.edits.set(edit.path, [...earlier, edit])
    }
    this.report({ ...finding, severity: 'info', cause: undefined, repair })
  }

  /** Returns everything that was found, with the new text of each file that was fixed. */
  answer(): InspectorAnswer {
    const fixed = [...this.edits].map(([path, edits]) => [path, applyEdits(this.read(path), edits)])
    const routes = [...new Set(this.routes)]
    return {
      findings: this.findings,
      fixed: Object.fromEntries(fixed),
      undeclared: this.undeclared,
      routes: this.routesByHash ? routes.map((route) => `/#${route}`) : routes,
    }
  }
}

/** Applies the last edit first, so that the offsets of the others stay true. */
function applyEdits(original: string, edits: TextEdit[]): string {
  let result = original
  for (const { start, end, text } of edits.toSorted((a, b) => b.start - a.start || b.end - a.end)) {
    result = result.slice(0, start) + text + result.slice(end)
  }
  return result
}
