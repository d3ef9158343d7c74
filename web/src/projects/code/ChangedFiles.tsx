// Lists of changed files with their diffs.
import { useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import type { FileChange } from '../../api/versions'
import { Loading } from '../../ui/States'
import { Diff } from './Editor'

/** Files after these start collapsed, as does the lock file. */
const EXPANDED_FILES = 8

export type DiffSide = 'before' | 'after'
/** Fetches one side of a change, or null for a binary file. */
type ReadSide = (path: string, side: DiffSide) => Promise<string | null>

/** Lists changed files. Each diff is fetched when it is expanded. */
export function ChangedFiles({
  changes,
  read,
}: {
  changes: FileChange[]
  read: ReadSide
}): ReactNode {
  return changes.map((change, index) => (
    <ChangedFile
      key={change.path}
      change={change}
      read={read}
      startsOpen={index < EXPANDED_FILES && change.path !== 'pnpm-lock.yaml'}
    />
  ))
}

function describeChange({ before, after }: FileChange): string {
  if (!before) return 'added'
  return after ? 'changed' : 'deleted'
}

function ChangedFile({
  change,
  read,
  startsOpen,
}: {
  change: FileChange
  read: ReadSide
  startsOpen: boolean
}): ReactNode {
  const { path, before, after } = change
  const [open, setOpen] = useState(startsOpen)
  const texts = useQuery({
    queryKey: ['diff', before, after],
    queryFn: () =>
      Promise.all([before ? read(path, 'before') : '', after ? read(path, 'after') : '']),
    enabled: open,
    staleTime: Infinity,
  })

  const [oldText, newText] = texts.data ?? []

  return (
    <details className="card" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{path}</code> <span className="badge">{describeChange(change)}</span>
      </summary>
      {open && !texts.data && <Loading query={texts} />}
      {open &&
        texts.data &&
        (oldText == null || newText == null ? (
          <p className="muted">This file is not text.</p>
        ) : (
          <Diff path={path} before={oldText} after={newText} />
        ))}
    </details>
  )
}
