// The list of a site's builds in the Publish dialog.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import type { Schemas } from '../api/client'
import { fetchPublishPlan, rollBackSite, type Site } from '../api/sites'
import { formatDateTime } from '../lib/format'
import { Confirm } from '../ui/Confirm'
import { ErrorNotice } from '../ui/States'

const FIRST_SHOWN = 3

interface Props {
  project: string
  site: Site
  /** The name and the audience that the dialog shows, which take effect with the build. */
  choices: Omit<Schemas['Rollback'], 'buildId'>
  disabled: boolean
}

/** Lists what a site has published, and can make any of it live again. */
export function PublishedBuilds({
  project,
  site: { builds, buildId },
  choices,
  disabled,
}: Props): ReactNode {
  const [showAll, setShowAll] = useState(false)
  const [question, setQuestion] = useState<{ build: string; misfits: Schemas['Misfit'][] }>()

  async function moveTo(build: string): Promise<void> {
    await rollBackSite(project, { buildId: build, ...choices })
    setQuestion(undefined)
  }

  const makeLive = useMutation({
    async mutationFn({ build, version }: { build: string; version: number }) {
      const { misfits } = await fetchPublishPlan(project, { version })
      if (misfits.length > 0) setQuestion({ build, misfits })
      else await moveTo(build)
    },
  })
  if (builds.length === 0) return null

  const liveIndex = builds.findIndex(({ id }) => id === buildId)
  const shown = showAll ? builds : builds.slice(0, Math.max(FIRST_SHOWN, liveIndex + 1))

  return (
    <>
      <h3>Published builds</h3>
      <ol className="list" aria-label="Published builds">
        {shown.map(({ id, version, createdAt }, index) => (
          <li key={id} className="list-row build">
            <span className="row wrap">
              <span className="strong">Version {version}</span>{' '}
              <span className="muted small-text">{formatDateTime(createdAt)}</span>
            </span>
            {index === liveIndex ? (
              <span className="badge push">Live</span>
            ) : (
              <button
                type="button"
                className="button small push"
                disabled={disabled || makeLive.isPending}
                onClick={() => makeLive.mutate({ build: id, version })}
              >
                {liveIndex >= 0 && index > liveIndex ? 'Roll back' : 'Make live'}
              </button>
            )}
          </li>
        ))}
      </ol>
      {shown.length < builds.length && (
        <button type="button" className="earlier" onClick={() => setShowAll(true)}>
          Show earlier ({builds.length - shown.length})
        </button>
      )}
      <ErrorNotice error={makeLive.error} />
      {question && (
        <Confirm
          title="Make it live although documents do not fit?"
          description="No document is changed, but this version may not show these correctly."
          confirmLabel="Make it live anyway"
          onClose={() => setQuestion(undefined)}
          onConfirm={() => moveTo(question.build)}
        >
          <ul className="small-text">
            {question.misfits.map(({ message }) => (
              <li key={message}>{message}</li>
            ))}
          </ul>
        </Confirm>
      )}
    </>
  )
}
