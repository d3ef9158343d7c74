// The marks of a project's latest version, of the one in its preview, and of the one on its site.
import type { ReactNode } from 'react'
import type { Project } from '../api/client'
import { useSite } from '../api/sites'

export function Standing({ project, number }: { project: Project; number: number }): ReactNode {
  const published = project.siteUrl != null
  const site = useSite(project.id, published).data
  return (
    <>
      {number === project.version && <span className="badge">Latest</span>}{' '}
      {number === project.previewVersion && <span className="badge">In the preview</span>}
      {published && number === site?.version && <span className="badge">Published</span>}
    </>
  )
}
