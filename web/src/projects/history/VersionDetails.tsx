// One version in the History tab.
import { ArrowLeft } from 'lucide-react'
import { type ReactNode, use } from 'react'
import { Link } from 'wouter'
import type { Project, Schemas } from '../../api/client'
import { fetchFileText, useVersion } from '../../api/versions'
import { formatDateTime } from '../../lib/format'
import { ProblemRow } from '../../runs/transcript/AttemptBody'
import { IconButton, TailList } from '../../ui/controls'
import { Loading } from '../../ui/States'
import { ChangedFiles } from '../code/ChangedFiles'
import { WorkspaceContext } from '../workspace'
import { VersionActions } from './VersionActions'
import { VersionBadges } from './VersionBadges'

type VersionDetail = Schemas['VersionDetail']

/** Shows what a version's checks found, what it changed, and what can be done with it. */
export function VersionDetails({
  project,
  number,
  onBack,
}: {
  project: Project
  number: number
  onBack: () => void
}): ReactNode {
  const detail = useVersion(project.id, number)
  const version = detail.data

  return (
    <>
      <div className="toolbar version-bar">
        <IconButton icon={ArrowLeft} label="All versions" autoFocus onClick={onBack} />
        <h2>Version {number}</h2>
        <VersionBadges project={project} number={number} />
      </div>
      {!version && <Loading query={detail} />}
      {version && (
        <div className="changes stack version">
          <div>
            <p className="strong">{version.message}</p>
            <p className="muted small-text">
              {formatDateTime(version.createdAt)} ·{' '}
              <Link href={`/runs/${version.runId}`} className="link">
                View run
              </Link>
            </p>
          </div>
          <VersionActions project={project} version={version} onRestored={onBack} />
          <h3>Checks</h3>
          <CheckReport version={version} isLatest={number === project.version} />
          <h3>
            {version.previous === undefined ? 'Files' : `Changes since version ${version.previous}`}
          </h3>
          {version.changes.length === 0 && <p className="muted">No file changed.</p>}
          <ChangedFiles
            changes={version.changes}
            read={(path, side) =>
              fetchFileText(project.id, path, side === 'before' ? version.previous : number)
            }
          />
        </div>
      )}
    </>
  )
}

function CheckReport({
  version: { problems, buildId },
  isLatest,
}: {
  version: VersionDetail
  isLatest: boolean
}): ReactNode {
  const workspace = use(WorkspaceContext)
  if (problems.length === 0) {
    return (
      <p className="muted">
        {buildId ? 'The checks found nothing.' : 'It has not been built, so there is no report.'}
      </p>
    )
  }

  return (
    // The editor holds the latest files, in which an older version's line numbers mean nothing.
    <WorkspaceContext value={isLatest ? workspace : undefined}>
      <div className="card activity">
        <TailList items={problems} limit={50}>
          {(problem, index) => <ProblemRow key={index} problem={problem} />}
        </TailList>
      </div>
    </WorkspaceContext>
  )
}
