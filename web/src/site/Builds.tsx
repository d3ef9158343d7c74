// What a site has published, and going back to any of it.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import type { Schemas } from '../api/client'
import { rollBack, type Site } from '../api/sites'
import { moment } from '../ui/format'
import { Failure } from '../ui/States'

const FIRST_SHOWN = 3

interface Props {
  project: string
  site: Site
  /** The name and the audience that the dialog shows, which take effect with the build. */
  choices: Omit<Schemas['Rollback'], 'buildId'>
  disabled: boolean
}

export function Builds({
  project,
  site: { builds, buildId },
  choices,
  disabled,
}: Props): ReactNode {
  const [all, setAll] = useState(false)
  const move = useMutation({
    mutationFn: (build: string) => rollBack(project, { buildId: build, ...choices }),
  })
  if (builds.length === 0) return null
  const live = builds.findIndex(({ id }) => id === buildId)
  const shown = all ? builds : builds.slice(0, Math.max(FIRST_SHOWN, live + 1))
  return (
    <>
      <h3>Published builds</h3>
      <ol className="list" aria-label="Published builds">
        {shown.map(({ id, version, createdAt }, index) => (
          <li key={id} className="list-row build">
            <span className="row wrap">
              <span className="strong">Version {version}</span>{' '}
              <span className="muted small-text">{moment(createdAt)}</span>
            </span>
            {index === live ? (
              <span className="badge push">Live</span>
            ) : (
              <button
                type="button"
                className="button small push"
                disabled={disabled || move.isPending}
                onClick={() => move.mutate(id)}
              >
                {live >= 0 && index > live ? 'Roll back' : 'Make live'}
              </button>
            )}
          </li>
        ))}
      </ol>
      {shown.length < builds.length && (
        <button type="button" className="earlier" onClick={() => setAll(true)}>
          Show earlier ({builds.length - shown.length})
        </button>
      )}
      <Failure error={move.error} />
    </>
  )
}
