// The findings that take no judging, and the merging of repeated ones.
import type { BrowserFinding } from '../../generated/visitor'
import type { Breakdown } from '../visit'

const MEMORY_CAUSE =
  'It makes very large or very many canvases, images, Blobs or arrays, or collects data without end.'

const BREAKDOWNS: Record<Breakdown, { code: string; symptom: string; cause: string }> = {
  hang: {
    code: 'page_hangs',
    symptom: 'stops responding',
    cause: 'A loop never ends, or the page runs out of memory.',
  },
  crash: { code: 'page_crashes', symptom: 'crashes the browser', cause: MEMORY_CAUSE },
  memory: { code: 'out_of_memory', symptom: "uses up the browser's memory", cause: MEMORY_CAUSE },
  reload: {
    code: 'reload_loop',
    symptom: 'reloads or redirects without end',
    cause:
      'It calls location.reload() or changes location on every load, ' +
      'and nothing stops that the next time.',
  },
}

/** Returns the error of a page that broke its tab. Nothing from another host excuses that. */
export function breakdownFinding(breakdown: Breakdown, route: string): BrowserFinding {
  const { code, symptom, cause } = BREAKDOWNS[breakdown]
  return { severity: 'error', code, message: `The page ${route} ${symptom}.`, route, cause }
}

export function missingPageFinding(route: string): BrowserFinding {
  const message = `The page ${route} does not exist.`
  return { severity: 'warning', code: 'missing_page', message, route }
}

/** Adds a finding to the list. A fault that several pages share is listed once, at its gravest. */
export function addOnce(findings: BrowserFinding[], finding: BrowserFinding): void {
  const index = findings.findIndex(
    ({ message, path, line }) =>
      message === finding.message && path === finding.path && line === finding.line,
  )
  if (index < 0) {
    findings.push(finding)
  } else if (finding.severity === 'error' && findings[index]?.severity !== 'error') {
    findings[index] = finding
  }
}
