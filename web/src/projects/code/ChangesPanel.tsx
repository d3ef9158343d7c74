// A project's Changes tab.
import { useQuery } from '@tanstack/react-query'
import { FileDiff } from 'lucide-react'
import type { ReactNode } from 'react'
import { api, byId, decodeText, type Run, unwrap } from '../../api/client'
import { pluralize } from '../../lib/format'
import { useRunView } from '../../live/runs'
import { EmptyState, Loading } from '../../ui/States'
import { ChangedFiles, type DiffSide } from './ChangedFiles'

/** Shows what one run did to the files, and updates while the run is active. */
export function ChangesPanel({
  runs,
  chosen,
  onChoose,
}: {
  runs: Run[]
  chosen?: string | undefined
  /** If given, a list of the runs is offered to choose from. */
  onChoose?: (run: string) => void
}): ReactNode {
  const run = runs.find(({ id }) => id === chosen) ?? runs[0]
  const view = useRunView(run)
  const progress =
    [...view.files.values()].filter(({ state }) => state !== 'writing').length +
    view.attempts.length
  const changes = useQuery({
    queryKey: ['changes', run?.id, view.ended || progress],
    queryFn: async () =>
      (await unwrap(api.GET('/api/v1/runs/{id}/changes', byId(run?.id ?? '')))).items,
    enabled: run !== undefined,
    placeholderData: (before, query) => (query?.queryKey[1] === run?.id ? before : undefined),
  })

  const icon = <FileDiff size={28} aria-hidden />
  if (!run) return <EmptyState icon={icon} title="Each run’s changes are shown here." />

  return (
    <>
      {onChoose && (
        <div className="toolbar">
          <select
            aria-label="Run"
            value={run.id}
            onChange={(event) => onChoose(event.target.value)}
          >
            {runs.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
          <span className="muted small-text push">
            {changes.data && pluralize(changes.data.length, 'file')}
          </span>
        </div>
      )}
      {!changes.data && <Loading query={changes} />}
      {changes.data?.length === 0 && (
        <EmptyState
          icon={icon}
          title={view.ended ? 'This run changed no file.' : 'Nothing has changed yet.'}
        />
      )}
      {changes.data && changes.data.length > 0 && (
        <div className="changes stack">
          <ChangedFiles
            key={run.id}
            changes={changes.data}
            read={(path, side) => fetchRunFile(run.id, path, side)}
          />
        </div>
      )}
    </>
  )
}

async function fetchRunFile(id: string, path: string, side: DiffSide): Promise<string | null> {
  const params = { path: { id, path }, query: { side } }
  return decodeText(
    await unwrap(api.GET('/api/v1/runs/{id}/files/{path}', { params, parseAs: 'arrayBuffer' })),
  )
}
