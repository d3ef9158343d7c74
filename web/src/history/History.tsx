// A project's versions, newest first, or the one that was chosen.
import { AppWindow, History as HistoryIcon } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import type { Project, Run } from '../api/client'
import { withShare } from '../api/guest'
import { refresh, useVersions, type Version } from '../api/queries'
import { ago, moment } from '../ui/format'
import { Empty, Failure, More, Pending } from '../ui/States'
import { ChosenVersion } from './ChosenVersion'
import { Standing } from './Standing'

export function History({
  project,
  active,
}: {
  project: Project
  active: Run | undefined
}): ReactNode {
  const versions = useVersions(project.id)
  const [chosen, setChosen] = useState<number>()
  const opener = useRef<HTMLElement>(null)

  // A version gets its build, report and thumbnail after its number, so a run's end counts too.
  useEffect(() => void refresh('versions'), [project.version, project.previewVersion, active?.id])
  useEffect(() => {
    if (chosen === undefined) opener.current?.focus()
  }, [chosen])

  if (!versions.data) return <Pending query={versions} />
  if (versions.data.length === 0) {
    return (
      <Empty icon={<HistoryIcon size={28} aria-hidden />} title="There is no version yet.">
        <p>A run that passes its checks makes one, and so does a save by hand.</p>
      </Empty>
    )
  }
  return (
    <>
      {/* The list stays mounted, so that going back finds the row that was left. */}
      <div className="versions stack" hidden={chosen !== undefined}>
        <ol className="version-list" aria-label="Versions">
          {versions.data.map((version) => (
            <li key={version.number}>
              <button
                type="button"
                onClick={({ currentTarget }) => {
                  opener.current = currentTarget
                  setChosen(version.number)
                }}
              >
                <Summary project={project} version={version} />
              </button>
            </li>
          ))}
        </ol>
        <Failure error={versions.error} retry={() => void versions.refetch()} />
        <More query={versions} label="Show earlier versions" />
      </div>
      {chosen !== undefined && (
        <ChosenVersion project={project} number={chosen} onBack={() => setChosen(undefined)} />
      )}
    </>
  )
}

function Summary({ project, version }: { project: Project; version: Version }): ReactNode {
  const { number, message, createdAt, thumbnailUrl } = version
  return (
    <>
      <span className="version-picture">
        {thumbnailUrl ? (
          <img src={withShare(thumbnailUrl)} alt="" loading="lazy" />
        ) : (
          <AppWindow size={20} aria-hidden />
        )}
      </span>
      <span className="version-words">
        <span className="row wrap">
          <span className="strong">Version {number}</span>{' '}
          <Standing project={project} number={number} />
        </span>
        <span className="clip">{message}</span>
        <time
          className="muted small-text"
          dateTime={new Date(createdAt).toISOString()}
          title={moment(createdAt)}
        >
          {ago(createdAt)}
        </time>
      </span>
    </>
  )
}
