// What one run did to the files.
import { useQuery } from '@tanstack/react-query'
import { FileDiff } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { api, asText, byId, must, type Run } from '../api/client'
import type { FileChange } from '../api/queries'
import { useRunView } from '../live/runs'
import { count } from '../ui/format'
import { Empty, Pending } from '../ui/States'
import { Diff } from './Editor'

/** Files past these start folded, as does the lock file. */
const OPEN_FILES = 8

export function Changes({
  runs,
  chosen,
  onChoose,
}: {
  runs: Run[]
  chosen?: string | undefined
  /** Without it, there is no choice of run. */
  onChoose?: (run: string) => void
}): ReactNode {
  const run = runs.find(({ id }) => id === chosen) ?? runs[0]
  const view = useRunView(run)
  const progress = [...view.files.values()].filter(({ state }) => state !== 'writing').length + view.attempts.length
  const changes = useQuery({
    queryKey: ['changes', run?.id, view.ended || progress],
    queryFn: async () => (await must(api.GET('/api/v1/runs/{id}/changes', byId(run?.id ?? '')))).items,
    enabled: run !== undefined,
    placeholderData: (before, query) => (query?.queryKey[1] === run?.id ? before : undefined),
  })
  const icon = <FileDiff size={28} aria-hidden />
  if (!run) return <Empty icon={icon} title="Each run’s changes are shown here." />
  return (
    <>
      {onChoose && (
        <div className="toolbar">
          <select aria-label="Run" value={run.id} onChange={(event) => onChoose(event.target.value)}>
            {runs.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
          <span className="muted small-text push">{changes.data && count(changes.data.length, 'file')}</span>
        </div>
      )}
      {!changes.data && <Pending query={changes} />}
      {changes.data?.length === 0 && (
        <Empty icon={icon} title={view.ended ? 'This run changed no file.' : 'Nothing has changed yet.'} />
      )}
      {changes.data && changes.data.length > 0 && (
        <div className="changes stack">
          {changes.data.map((change, index) => (
            <ChangedFile
              key={`${run.id} ${change.path}`}
              run={run.id}
              change={change}
              startsOpen={index < OPEN_FILES && change.path !== 'pnpm-lock.yaml'}
            />
          ))}
        </div>
      )}
    </>
  )
}

function ChangedFile({
  run,
  change: { path, before, after },
  startsOpen,
}: {
  run: string
  change: FileChange
  startsOpen: boolean
}): ReactNode {
  const [open, setOpen] = useState(startsOpen)
  const read = async (side: 'before' | 'after'): Promise<string | null> =>
    asText(
      await must(
        api.GET('/api/v1/runs/{id}/files/{path}', {
          params: { path: { id: run, path }, query: { side } },
          parseAs: 'arrayBuffer',
        }),
      ),
    )
  const texts = useQuery({
    queryKey: ['diff', before, after],
    queryFn: () => Promise.all([before ? read('before') : '', after ? read('after') : '']),
    enabled: open,
    staleTime: Infinity,
  })
  const [old, now] = texts.data ?? []
  return (
    <details className="card" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{path}</code> <span className="badge">{before ? (after ? 'changed' : 'deleted') : 'added'}</span>
      </summary>
      {open && !texts.data && <Pending query={texts} />}
      {open &&
        texts.data &&
        (old == null || now == null ? (
          <p className="muted">This file is not text.</p>
        ) : (
          <Diff path={path} before={old} after={now} />
        ))}
    </details>
  )
}
