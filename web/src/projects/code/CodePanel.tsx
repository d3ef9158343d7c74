// A project's Code tab.
import { useMutation } from '@tanstack/react-query'
import { FileQuestion, Lock, LockOpen } from 'lucide-react'
import { type ReactNode, use, useState } from 'react'
import { hasErrorCode, type Project, type Run } from '../../api/client'
import { setFileLock } from '../../api/projects'
import { type FileEntry, useFiles, useFileText } from '../../api/versions'
import type { LiveFile, RunView } from '../../live/view'
import { IconButton } from '../../ui/controls'
import { EmptyState, ErrorNotice, Loading } from '../../ui/States'
import type { Edit } from '../unsent'
import { type CodeLocation, WorkspaceContext } from '../workspace'
import { Editor } from './Editor'
import { FileTree, type TreeFile } from './FileTree'
import { SaveConflict } from './SaveConflict'
import { SaveErrors } from './SaveErrors'
import { useEdits } from './useEdits'

/** The files to open when none is chosen, in order of preference. */
const DEFAULT_FILES = ['src/App.tsx', 'src/app/page.tsx', 'index.html']

interface Props {
  project: Project
  latest: Run | undefined
  view: RunView
  place: CodeLocation | undefined
  onPlace: (place: CodeLocation) => void
}

/** Shows the latest version's files, with what the agent is writing laid over them. */
export function CodePanel({ project, latest, view, place, onPlace }: Props): ReactNode {
  const { busy, readOnly: viewOnly } = use(WorkspaceContext) ?? {}
  const head = useFiles(project)
  const edits = useEdits(project.id)
  const locking = useMutation({
    mutationFn: ({ path, on }: { path: string; on: boolean }) => setFileLock(project.id, path, on),
  })
  const entries = head.data?.entries ?? []

  // The agent's files are shown until the version that it made has been fetched.
  const byAgent = latest?.operation === 'message'
  const isAhead = !view.ended || (view.version ?? 0) > (head.data?.version ?? 0)
  const live = byAgent && isAhead ? view.files : new Map<string, LiveFile>()

  // The editor follows a run, unless a file was chosen during it or has unsaved text.
  const [chosen, setChosen] = useState({ place, during: place && latest?.id })
  if (chosen.place !== place) setChosen({ place, during: latest?.id })
  const isTyping = place !== undefined && edits.all.has(place.path)
  const follows = chosen.during !== latest?.id && !isTyping

  function choosePath(): string {
    const exists = (path: string): boolean =>
      live.has(path) || entries.some((entry) => entry.path === path)
    const { activeFile } = view
    if (follows && activeFile && view.files.has(activeFile) && exists(activeFile)) return activeFile
    return place?.path ?? DEFAULT_FILES.find(exists) ?? entries[0]?.path ?? ''
  }

  const path = choosePath()
  const entry = entries.find((file) => file.path === path)
  const stored = useFileText(project.id, head.data?.version, entry)
  if (!head.data) return <Loading query={head} />

  const unsaved = edits.all.get(path)
  const streamed = live.get(path)
  const savedText = stored.isPending && entry ? view.files.get(path)?.text : stored.data
  const text = unsaved?.text ?? streamed?.text ?? savedText

  const lock = findLock(project, path)
  const readOnly =
    viewOnly || (!unsaved && (streamed !== undefined || !entry || entry.protected === true))
  const canSave = unsaved !== undefined && !viewOnly
  const isDeleted = !entry || streamed?.state === 'deleted'
  const saveError = edits.errors.get(path) ?? null
  const hasConflict = hasErrorCode(saveError, 'stale')

  function onChange(typed: string): void {
    const base = unsaved?.base ?? entry?.hash ?? ''
    const isUnchanged = !edits.saving && typed === stored.data && base === entry?.hash
    edits.put(path, isUnchanged ? undefined : { text: typed, base })

    if (place?.path !== path || chosen.during !== latest?.id) onPlace({ path })
  }

  function save(): void {
    if (canSave) edits.save(path)
  }

  function discard(): void {
    edits.put(path, undefined)
  }

  function overwrite(edit: Edit): void {
    edits.put(path, { ...edit, base: entry?.hash ?? '' })
    save()
  }

  function statusNote(): string {
    if (streamed && !unsaved) return 'The agent is working on this file'
    if (entry?.protected) return 'Part of the toolchain: read-only'
    if (unsaved && busy && byAgent) return 'A save waits for the run to end'
    if (!lock) return ''
    return viewOnly ? 'Locked against the agent' : 'Locked: only you can change it'
  }

  function content(): ReactNode {
    if (typeof text === 'string') {
      return (
        <Editor
          key={path}
          path={path}
          text={text}
          readOnly={readOnly}
          streaming={streamed?.state === 'writing'}
          place={place?.path === path ? place : undefined}
          onChange={onChange}
          onSave={save}
        />
      )
    }

    if (text === undefined && entry) return <Loading query={stored} />

    return (
      <EmptyState
        icon={<FileQuestion size={28} aria-hidden />}
        title={entry ? 'This file is not text.' : 'This file is not in the latest version.'}
      />
    )
  }

  return (
    <div className="code">
      <FileTree
        project={project}
        files={listTreeFiles(project, entries, live, edits.all)}
        current={path}
        onOpen={onPlace}
      />
      <div className="source">
        <div className="toolbar">
          <code className="clip">{path}</code>
          <span className="muted small-text clip push">{statusNote()}</span>
          {entry && !entry.protected && !viewOnly && (
            <IconButton
              icon={lock ? Lock : LockOpen}
              label={lock ? `Unlock ${lock}` : 'Lock against the agent'}
              disabled={locking.isPending}
              onClick={() => locking.mutate({ path: lock ?? path, on: !lock })}
            />
          )}
          {unsaved && (
            <button
              type="button"
              className="button small"
              disabled={edits.saving}
              onClick={discard}
            >
              Discard
            </button>
          )}
          {!viewOnly && (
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
        <ErrorNotice error={locking.error} />
        <ErrorNotice error={hasConflict ? null : saveError} retry={canSave ? save : undefined} />
        <SaveErrors project={project.id} except={path} />
        {canSave && isDeleted && (
          <p className="notice warning" role="status">
            This file was deleted while you were editing it. Save it to bring it back.
          </p>
        )}
        {content()}
      </div>
      {hasConflict && unsaved && (
        <SaveConflict
          path={path}
          exists={entry !== undefined}
          stored={stored}
          text={unsaved.text}
          disabled={head.isPlaceholderData}
          onKeepEditing={() => edits.dismiss(path)}
          onDiscard={discard}
          onOverwrite={() => overwrite(unsaved)}
        />
      )}
    </div>
  )
}

/** Returns the locked path that covers a file: its own, or a folder above it. */
function findLock(project: Project, path: string): string | undefined {
  return project.locked.find((lock) => `${path}/`.startsWith(`${lock}/`))
}

/** Lists the tree's files. One with unsaved text stays in the tree, even after it was deleted. */
function listTreeFiles(
  project: Project,
  entries: FileEntry[],
  live: ReadonlyMap<string, LiveFile>,
  unsaved: ReadonlyMap<string, Edit>,
): TreeFile[] {
  const protectedPaths = new Set(entries.filter((file) => file.protected).map((file) => file.path))

  function markOf(path: string): TreeFile['mark'] {
    if (unsaved.has(path)) return 'unsaved'
    if (live.get(path)?.state === 'writing') return 'writing'
    if (protectedPaths.has(path) || findLock(project, path)) return 'protected'
    return undefined
  }

  const paths = new Set([...entries.map((file) => file.path), ...live.keys(), ...unsaved.keys()])

  return [...paths]
    .sort()
    .filter((path) => unsaved.has(path) || live.get(path)?.state !== 'deleted')
    .map((path) => ({ path, mark: markOf(path) }))
}
