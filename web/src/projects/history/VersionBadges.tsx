// The badges beside a version's number.
import type { ReactNode } from 'react'
import type { Project } from '../../api/client'
import { useSite } from '../../api/sites'

/** Marks the latest version, the one in the preview, and the one on the site. */
export function VersionBadges({
  project,
  number,
}: {
  project: Project
  number: number
}): ReactNode {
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
