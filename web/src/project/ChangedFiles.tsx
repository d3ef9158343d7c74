// Changed files, each with a diff that is read when it is unfolded.
import { useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import type { FileChange } from '../api/queries'
import { Pending } from '../ui/States'
import { Diff } from './Editor'

/** Files past these start folded, as does the lock file. */
const OPEN_FILES = 8

export type Side = 'before' | 'after'
/** Null for a file that is not text. */
type Read = (path: string, side: Side) => Promise<string | null>

export function ChangedFiles({ changes, read }: { changes: FileChange[]; read: Read }): ReactNode {
  return changes.map((change, index) => (
    <ChangedFile
      key={change.path}
      change={change}
      read={read}
      startsOpen={index < OPEN_FILES && change.path !== 'pnpm-lock.yaml'}
    />
  ))
}

function ChangedFile({
  change: { path, before, after },
  read,
  startsOpen,
}: {
  change: FileChange
  read: Read
  startsOpen: boolean
}): ReactNode {
  const [open, setOpen] = useState(startsOpen)
  const texts = useQuery({
    queryKey: ['diff', before, after],
    queryFn: () =>
      Promise.all([before ? read(path, 'before') : '', after ? read(path, 'after') : '']),
    enabled: open,
    staleTime: Infinity,
  })
  const [old, now] = texts.data ?? []
  return (
    <details className="card" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>{path}</code>{' '}
        <span className="badge">{before ? (after ? 'changed' : 'deleted') : 'added'}</span>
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
