// Saving typed text. It is kept until a version holds it, so neither a conflict nor a failure loses it.
import { useMutation } from '@tanstack/react-query'
import { saveFile } from '../api/actions'
import { api, byId, hasCode, must } from '../api/client'
import { filesQuery, queries, refresh, textQuery } from '../api/queries'
import { madeVersion } from '../live/fold'
import { until } from '../live/runs'
import { useKept } from '../ui/kept'
import { type Edit, edits, saveErrors } from './unsent'

export interface Edits {
  all: ReadonlyMap<string, Edit>
  put(path: string, edit: Edit | undefined): void
  /** Waits for an active run to end, and then saves the text as it is by then. */
  save(path: string): void
  saving: boolean
  /** Why the last save of a file failed, by its path. The code `stale` means that the file has changed. */
  errors: ReadonlyMap<string, Error>
  dismiss(path: string): void
}

function put(project: string, path: string, edit: Edit | undefined): void {
  const files = new Map(edits.get(project))
  if (edit) files.set(path, edit)
  else files.delete(path)
  edits.set(project, files)
  if (!edit) setError(project, path, undefined)
}

function setError(project: string, path: string, error: Error | undefined): void {
  const errors = new Map(saveErrors.get(project))
  if (error) errors.set(path, error)
  else errors.delete(path)
  saveErrors.set(project, errors)
}

/** Reads a file of the latest version, and gives undefined if there is no such file. */
async function readLatest(id: string, path: string): Promise<string | null | undefined> {
  const project = await must(api.GET('/api/v1/projects/{id}', byId(id)))
  const { version, entries } = await queries.fetchQuery(filesQuery(project))
  const file = entries.find((entry) => entry.path === path)
  return file && queries.fetchQuery(textQuery(id, version, file))
}

/** Resolves once the latest version holds the edit. */
async function makeVersion(id: string, path: string, { text, base }: Edit): Promise<void> {
  try {
    const view = await until(await saveFile(id, path, text, base), madeVersion)
    if (!madeVersion(view)) throw new Error(view.change?.error ?? 'The save was stopped.')
  } catch (error) {
    if (!hasCode(error, 'stale')) throw error
    // An earlier save of this text may have gone through while the page was being reloaded.
    const latest = await readLatest(id, path)
    if (latest !== text) throw error
  }
}

async function save(id: string, path: string): Promise<void> {
  const [newest] = (
    await must(api.GET('/api/v1/runs', { params: { query: { projectId: id, limit: 1 } } }))
  ).items
  if (newest && newest.endedAt == null) await until(newest, () => false)
  const sent = edits.get(id).get(path)
  if (!sent) return
  await makeVersion(id, path, sent)

  // The new version is read before the text is let go, so the editor never shows the old one in between.
  const project = await must(api.GET('/api/v1/projects/{id}', byId(id)))
  const { version, entries } = await queries.fetchQuery(filesQuery(project))
  const file = entries.find((entry) => entry.path === path)
  await queries.fetchQuery(textQuery(id, version, file))
  queries.setQueryData(['projects', id], project)
  // Queries tell their screens on the next tick.
  await new Promise((resolve) => setTimeout(resolve))
  const now = edits.get(id).get(path)
  put(
    id,
    path,
    now && now.text !== sent.text ? { text: now.text, base: file?.hash ?? '' } : undefined,
  )
}

export function useEdits(project: string): Edits {
  const saving = useMutation({
    mutationFn: (path: string) => save(project, path),
    // Saves in one scope take turns.
    scope: { id: project },
    onMutate: (path) => setError(project, path, undefined),
    // Errors are kept by file, since the mutation remembers only its last, and only while its screen is shown.
    async onError(error, path) {
      await refresh('projects')
      if (edits.get(project).has(path)) setError(project, path, error)
    },
  })
  return {
    all: useKept(edits, project),
    put: (path, edit) => put(project, path, edit),
    save: (path) => saving.mutate(path),
    saving: saving.isPending,
    errors: useKept(saveErrors, project),
    dismiss: (path) => setError(project, path, undefined),
  }
}
