// The project under inspection, and what has been found in it.
import fs from 'node:fs'
import type { Finding } from '../finding'

export interface Job {
  kind: 'plain' | 'vite' | 'next' | 'imported'
  /** Without the toolchain's. */
  files: string[]
  /** Those that are as the template made them. */
  untouched: string[]
  /** Those that rules may change. */
  mendable: string[]
  packages: string[]
}

export interface Inspection {
  findings: Finding[]
  /** The new text of each file that a rule changed. */
  mended: Record<string, string>
  /** Packages that are imported but not in package.json, each with its first use. */
  undeclared: Undeclared[]
  routes: string[]
}

interface Undeclared {
  name: string
  path: string
  line?: number
}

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
  readonly undeclared: Undeclared[] = []
  /** A page may give bare names a meaning of its own. */
  hasImportMap = false
  routesByHash = false
  private readonly findings: Finding[] = []
  private readonly splices = new Map<string, Splice[]>()
  private readonly paths: Set<string>

  constructor(readonly job: Job) {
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
    if (!this.job.mendable.includes(finding.path)) return this.report(finding)
    this.splices.set(finding.path, [...(this.splices.get(finding.path) ?? []), splice])
    this.report({ ...finding, severity: 'info', cause: undefined, repair })
  }

  inspection(): Inspection {
    const mended = [...this.splices].map(([path, splices]) => {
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
      mended: Object.fromEntries(mended),
      undeclared,
      routes: [...new Set(routes)].map((route) => (this.routesByHash ? `/#${route}` : route)),
    }
  }
}
