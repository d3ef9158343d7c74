// The head version's files, with what the active run is writing laid over them.
import { useMutation } from '@tanstack/react-query'
import { FileQuestion, Lock, LockOpen } from 'lucide-react'
import { type ReactNode, use, useState } from 'react'
import { setLock } from '../api/actions'
import { hasCode, type Project, type Run } from '../api/client'
import { useFiles, useFileText } from '../api/queries'
import type { LiveFile, RunView } from '../live/fold'
import { Dialog, IconButton } from '../ui/controls'
import { Empty, Failure, Pending } from '../ui/States'
import { Diff, Editor } from './Editor'
import { FileTree, type TreeFile } from './FileTree'
import { SaveErrors } from './SaveErrors'
import { useEdits } from './useEdits'
import { type Place, WorkspaceContext } from './workspace'

const FIRST_FILES = ['src/App.tsx', 'src/app/page.tsx', 'index.html']

interface Props {
  project: Project
  latest: Run | undefined
  view: RunView
  place: Place | undefined
  onPlace: (place: Place) => void
}

export function Code({ project, latest, view, place, onPlace }: Props): ReactNode {
  const { busy, readOnly: viewing } = use(WorkspaceContext) ?? {}
  const head = useFiles(project)
  const edits = useEdits(project.id)
  const locking = useMutation({
    mutationFn: ([name, on]: [string, boolean]) => setLock(project.id, name, on),
  })
  const lockOf = (name: string): string | undefined =>
    project.locked.find((lock) => `${name}/`.startsWith(`${lock}/`))
  const entries = head.data?.entries ?? []

  // The run's files are shown until the version that it made has been read.
  const overlaid =
    latest?.kind !== 'edit' && (!view.ended || (view.version ?? 0) > (head.data?.version ?? 0))
  const live = overlaid ? view.files : new Map<string, LiveFile>()
  // The editor follows a run, unless a file was chosen during it or has unsaved text.
  const [chosen, setChosen] = useState({ place, during: place && latest?.id })
  if (chosen.place !== place) setChosen({ place, during: latest?.id })
  const typing = place !== undefined && edits.all.has(place.path)
  const followed =
    chosen.during === latest?.id || typing || !view.files.has(view.activeFile ?? '')
      ? undefined
      : view.activeFile
  const exists = (path: string | undefined): boolean =>
    live.has(path ?? '') || entries.some((entry) => entry.path === path)
  const path =
    [followed].find(exists) ?? place?.path ?? FIRST_FILES.find(exists) ?? entries[0]?.path ?? ''

  const entry = entries.find((file) => file.path === path)
  const stored = useFileText(project.id, head.data?.version, entry)
  if (!head.data) return <Pending query={head} />

  const unsaved = edits.all.get(path)
  const streamed = live.get(path)
  const text =
    unsaved?.text ??
    streamed?.text ??
    (stored.isPending && entry ? view.files.get(path)?.text : stored.data)
  const readOnly =
    viewing || (!unsaved && (streamed !== undefined || !entry || entry.protected === true))
  const canSave = unsaved !== undefined && !viewing

  const isDeleted = !entry || streamed?.state === 'deleted'
  const saveError = edits.errors.get(path) ?? null
  const conflict = hasCode(saveError, 'stale')

  // A file with unsaved text stays in the tree, even after it was deleted.
  const files = [
    ...new Set([...entries.map((file) => file.path), ...live.keys(), ...edits.all.keys()]),
  ]
    .sort()
    .filter((name) => edits.all.has(name) || live.get(name)?.state !== 'deleted')
  const lock = lockOf(path)
  const fixed = new Set(entries.filter((file) => file.protected).map((file) => file.path))
  const mark = (name: string): TreeFile['mark'] => {
    if (edits.all.has(name)) return 'unsaved'
    return live.get(name)?.state === 'writing'
      ? 'writing'
      : fixed.has(name) || lockOf(name)
        ? 'protected'
        : undefined
  }

  function type(typed: string): void {
    const base = unsaved?.base ?? entry?.hash ?? ''
    edits.put(
      path,
      !edits.saving && typed === stored.data && base === entry?.hash
        ? undefined
        : { text: typed, base },
    )
    if (place?.path !== path || chosen.during !== latest?.id) onPlace({ path })
  }

  function save(): void {
    if (canSave) edits.save(path)
  }

  function takeNewer(): void {
    edits.put(path, undefined)
  }

  function keepEditing(): void {
    edits.dismiss(path)
  }

  const note =
    streamed && !unsaved
      ? 'The agent is working on this file'
      : entry?.protected
        ? 'Part of the toolchain: read-only'
        : unsaved && busy && latest?.kind !== 'edit'
          ? 'A save waits for the run to end'
          : lock
            ? viewing
              ? 'Locked against the agent'
              : 'Locked: only you can change it'
            : ''
  return (
    <div className="code">
      <FileTree
        project={project}
        files={files.map((name) => ({ path: name, mark: mark(name) }))}
        current={path}
        onOpen={onPlace}
      />
      <div className="source">
        <div className="toolbar">
          <code className="clip">{path}</code>
          <span className="muted small-text clip push">{note}</span>
          {entry && !entry.protected && !viewing && (
            <IconButton
              icon={lock ? Lock : LockOpen}
              label={lock ? `Unlock ${lock}` : 'Lock against the agent'}
              disabled={locking.isPending}
              onClick={() => locking.mutate([lock ?? path, !lock])}
            />
          )}
          {unsaved && (
            <button
              type="button"
              className="button small"
              disabled={edits.saving}
              onClick={takeNewer}
            >
              Discard
            </button>
          )}
          {!viewing && (
            <button
              type="button"
              className="button small primary"
              disabled={!canSave}
              onClick={save}
            >
              {edits.saving ? 'Saving…' : 'Save'}
            </button>
          )}
        </div>
        <Failure error={locking.error} />
        <Failure error={conflict ? null : saveError} retry={canSave ? save : undefined} />
        <SaveErrors project={project.id} except={path} />
        {canSave && isDeleted && (
          <p className="notice warning" role="status">
            This file was deleted while you were editing it. Save it to bring it back.
          </p>
        )}
        {typeof text === 'string' ? (
          <Editor
            key={path}
            path={path}
            text={text}
            readOnly={readOnly}
            streaming={streamed?.state === 'writing'}
            place={place?.path === path ? place : undefined}
            onChange={type}
            onSave={save}
          />
        ) : text === undefined && entry ? (
          <Pending query={stored} />
        ) : (
          <Empty
            icon={<FileQuestion size={28} aria-hidden />}
            title={entry ? 'This file is not text.' : 'This file is not in the latest version.'}
          />
        )}
      </div>
      {conflict && unsaved && (
        <Dialog
          width="wide"
          title={entry ? `${path} has changed` : `${path} was deleted`}
          description="A newer version was made while you were typing. This is what saving yours would do to it."
          onClose={keepEditing}
        >
          {entry && stored.isPending ? (
            <Pending query={stored} />
          ) : (
            <Diff path={path} before={stored.data ?? ''} after={unsaved.text} />
          )}
          <div className="actions">
            <button type="button" className="button" onClick={keepEditing}>
              Keep editing
            </button>
            <button type="button" className="button" onClick={takeNewer}>
              Discard mine
            </button>
            <button
              type="button"
              className="button primary"
              disabled={head.isPlaceholderData}
              onClick={() => {
                edits.put(path, { ...unsaved, base: entry?.hash ?? '' })
                save()
              }}
            >
              {entry ? 'Save mine over it' : 'Bring it back'}
            </button>
          </div>
        </Dialog>
      )}
    </div>
  )
}
