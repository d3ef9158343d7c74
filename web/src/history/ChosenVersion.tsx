// One version: what its checks found, and what it changed.
import { ArrowLeft } from 'lucide-react'
import { type ReactNode, use } from 'react'
import { Link } from 'wouter'
import type { Project, Schemas } from '../api/client'
import { readFile, useVersion } from '../api/queries'
import { ProblemRow } from '../project/AttemptBody'
import { ChangedFiles } from '../project/ChangedFiles'
import { WorkspaceContext } from '../project/workspace'
import { IconButton, Tail } from '../ui/controls'
import { moment } from '../ui/format'
import { Pending } from '../ui/States'
import { Standing } from './Standing'
import { VersionActions } from './VersionActions'

type Detail = Schemas['VersionDetail']

export function ChosenVersion({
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
        <Standing project={project} number={number} />
      </div>
      {!version && <Pending query={detail} />}
      {version && (
        <div className="changes stack version">
          <div>
            <p className="strong">{version.message}</p>
            <p className="muted small-text">
              {moment(version.createdAt)} ·{' '}
              <Link href={`/runs/${version.runId}`} className="link">
                Its run
              </Link>
            </p>
          </div>
          <VersionActions project={project} version={version} onRestored={onBack} />
          <h3>Checks</h3>
          <Report version={version} isLatest={number === project.version} />
          <h3>
            {version.previous === undefined ? 'Files' : `Changes since version ${version.previous}`}
          </h3>
          {version.changes.length === 0 && <p className="muted">No file changed.</p>}
          <ChangedFiles
            changes={version.changes}
            read={(path, side) =>
              readFile(project.id, path, side === 'before' ? version.previous : number)
            }
          />
        </div>
      )}
    </>
  )
}

function Report({
  version: { problems, buildId },
  isLatest,
}: {
  version: Detail
  isLatest: boolean
}): ReactNode {
  const workspace = use(WorkspaceContext)
  if (problems.length === 0)
    return (
      <p className="muted">
        {buildId ? 'The checks found nothing.' : 'It has not been built, so there is no report.'}
      </p>
    )
  return (
    // The editor holds the latest files, in which an older version's line numbers mean nothing.
    <WorkspaceContext value={isLatest ? workspace : undefined}>
      <div className="card activity">
        <Tail items={problems} limit={50}>
          {(problem, index) => <ProblemRow key={index} problem={problem} />}
        </Tail>
      </div>
    </WorkspaceContext>
  )
}
