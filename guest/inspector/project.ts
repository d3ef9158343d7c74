// The project under inspection, and what has been found in it.
import fs from 'node:fs'
import type { Finding } from '../generated/finding'
import type { InspectorAnswer, InspectorJob, UndeclaredPackage } from '../generated/inspector'

export interface Script {
  path: string
  type: 'module' | 'script' | 'unambiguous'
  /** For a script that stands in a page. */
  inline?: { code: string; line: number }
}

interface Splice {
  start: number
  end: number
  text: string
}

export class Project {
  readonly routes: string[] = []
  readonly undeclared: UndeclaredPackage[] = []
  /** A page may give bare names a meaning of its own. */
  hasImportMap = false
  routesByHash = false
  private readonly findings: Finding[] = []
  private readonly splices = new Map<string, Splice[]>()
  private readonly paths: Set<string>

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

  /** Makes the change where that is allowed. Elsewhere the finding stands, with its severity. */
  mend(finding: Finding & { path: string }, splice: Splice, repair: string): void {
    if (!this.job.fixable.includes(finding.path)) return this.report(finding)
    this.splices.set(finding.path, [...(this.splices.get(finding.path) ?? []), splice])
    this.report({ ...finding, severity: 'info', cause: undefined, repair })
  }

  inspection(): InspectorAnswer {
    const fixed = [...this.splices].map(([path, splices]) => {
      const lastFirst = splices.sort((a, b) => b.start - a.start)
      return [
        path,
        lastFirst.reduce(
          (all, { start, end, text }) => all.slice(0, start) + text + all.slice(end),
          this.read(path),
        ),
      ]
    })
    const { findings, undeclared, routes } = this
    return {
      findings,
      fixed: Object.fromEntries(fixed),
      undeclared,
      routes: [...new Set(routes)].map((route) => (this.routesByHash ? `/#${route}` : route)),
    }
  }
}
