// A project's History tab.
import { AppWindow, History as HistoryIcon } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { invalidate } from '../../api/cache'
import type { Project, Run } from '../../api/client'
import { useVersions, type Version } from '../../api/versions'
import { formatAgo, formatDateTime } from '../../lib/format'
import { withShareToken } from '../../lib/shareLink'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../../ui/States'
import { VersionBadges } from './VersionBadges'
import { VersionDetails } from './VersionDetails'

/** Lists a project's versions, newest first, or shows the selected one. */
export function HistoryPanel({
  project,
  active,
}: {
  project: Project
  active: Run | undefined
}): ReactNode {
  const versions = useVersions(project.id)
  const [selected, setSelected] = useState<number>()
  const opener = useRef<HTMLElement>(null)

  // Refetch when a run ends too, since a version gets its build, report and thumbnail later.
  useEffect(
    () => void invalidate('versions'),
    [project.version, project.previewVersion, active?.id],
  )

  useEffect(() => {
    if (selected === undefined) opener.current?.focus()
  }, [selected])

  if (!versions.data) return <Loading query={versions} />

  if (versions.data.length === 0) {
    return (
      <EmptyState icon={<HistoryIcon size={28} aria-hidden />} title="There is no version yet.">
        <p>A run that passes its checks makes one, and so does a save by hand.</p>
      </EmptyState>
    )
  }

  return (
    <>
      {/* The list stays mounted, so that going back finds the row that was left. */}
      <div className="versions stack" hidden={selected !== undefined}>
        <ol className="version-list" aria-label="Versions">
          {versions.data.map((version) => (
            <li key={version.number}>
              <button
                type="button"
                onClick={({ currentTarget }) => {
                  opener.current = currentTarget
                  setSelected(version.number)
                }}
              >
                <VersionSummary project={project} version={version} />
              </button>
            </li>
          ))}
        </ol>
        <ErrorNotice error={versions.error} retry={() => void versions.refetch()} />
        <LoadMore query={versions} label="Show earlier versions" />
      </div>
      {selected !== undefined && (
        <VersionDetails project={project} number={selected} onBack={() => setSelected(undefined)} />
      )}
    </>
  )
}

function VersionSummary({ project, version }: { project: Project; version: Version }): ReactNode {
  const { number, message, createdAt, thumbnailUrl } = version
  return (
    <>
      <span className="version-picture">
        {thumbnailUrl ? (
          <img src={withShareToken(thumbnailUrl)} alt="" loading="lazy" />
        ) : (
          <AppWindow size={20} aria-hidden />
        )}
      </span>
      <span className="version-words">
        <span className="row wrap">
          <span className="strong">Version {number}</span>{' '}
          <VersionBadges project={project} number={number} />
        </span>
        <span className="clip">{message}</span>
        <time
          className="muted small-text"
          dateTime={new Date(createdAt).toISOString()}
          title={formatDateTime(createdAt)}
        >
          {formatAgo(createdAt)}
        </time>
      </span>
    </>
  )
}
