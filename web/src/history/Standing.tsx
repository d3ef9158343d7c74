// The marks of a project's latest version, and of the one in its preview.
import type { ReactNode } from 'react'
import type { Project } from '../api/client'

export function Standing({ project, number }: { project: Project; number: number }): ReactNode {
  return (
    <>
      {number === project.version && <span className="badge">Latest</span>}{' '}
      {number === project.previewVersion && <span className="badge">In the preview</span>}
    </>
  )
}
