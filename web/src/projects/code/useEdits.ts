// Saves edited files. The typed text is kept until a version holds it, so neither a conflict nor a
// failure loses it.
import { useMutation } from '@tanstack/react-query'
import { invalidate, queryClient } from '../../api/cache'
import { api, hasErrorCode, unwrap } from '../../api/client'
import { fetchProject } from '../../api/projects'
import { filesQuery, fileTextQuery, saveFile } from '../../api/versions'
import { useStoreValue } from '../../lib/store'
import { waitForRun } from '../../live/runs'
import { hasSavedVersion } from '../../live/view'
import { type Edit, saveErrors, unsavedEdits } from '../unsent'

/** A project's unsaved files, and the ways to change and save them. */
export interface Edits {
  all: ReadonlyMap<string, Edit>
  put(path: string, edit: Edit | undefined): void
  /** Waits for an active run to end, and then saves the text as it is by then. */
  save(path: string): void
  saving: boolean
  /**
   * Why the last save of a file failed, by its path. The code `stale` means that the file has
   * changed.
   */
  errors: ReadonlyMap<string, Error>
  dismiss(path: string): void
}

function putEdit(project: string, path: string, edit: Edit | undefined): void {
  const files = new Map(unsavedEdits.get(project))
  if (edit) files.set(path, edit)
  else files.delete(path)

  unsavedEdits.set(project, files)
  if (!edit) setError(project, path, undefined)
}

function setError(project: string, path: string, error: Error | undefined): void {
  const errors = new Map(saveErrors.get(project))
  if (error) errors.set(path, error)
  else errors.delete(path)

  saveErrors.set(project, errors)
}

/** Fetches a file of the latest version, or returns undefined if there is no such file. */
async function fetchLatestText(id: string, path: string): Promise<string | null | undefined> {
  const project = await fetchProject(id)
  const { version, entries } = await queryClient.fetchQuery(filesQuery(project))
  const file = entries.find((entry) => entry.path === path)
  return file && queryClient.fetchQuery(fileTextQuery(id, version, file))
}

/** Resolves once the latest version holds the edit. */
async function saveAsVersion(id: string, path: string, { text, base }: Edit): Promise<void> {
  try {
    const view = await waitForRun(await saveFile(id, path, text, base), hasSavedVersion)
    if (!hasSavedVersion(view)) throw new Error(view.statusChange?.error ?? 'The save was stopped.')
  } catch (error) {
    if (!hasErrorCode(error, 'stale')) throw error
    // An earlier save of this text may have gone through while the page was being reloaded.
    const latest = await fetchLatestText(id, path)
    if (latest !== text) throw error
  }
}

async function saveEdit(id: string, path: string): Promise<void> {
  const query = { projectId: id, limit: 1 }
  const [newest] = (await unwrap(api.GET('/api/v1/runs', { params: { query } }))).items
  if (newest && newest.endedAt == null) await waitForRun(newest)

  const sent = unsavedEdits.get(id).get(path)
  if (!sent) return

  await saveAsVersion(id, path, sent)

  // The new version is read before the text is let go, so the editor never shows the old one in
  // between.
  const project = await fetchProject(id)
  const { version, entries } = await queryClient.fetchQuery(filesQuery(project))
  const file = entries.find((entry) => entry.path === path)
  await queryClient.fetchQuery(fileTextQuery(id, version, file))
  queryClient.setQueryData(['projects', id], project)

  // Queries notify their components on the next tick.
  await new Promise((resolve) => setTimeout(resolve))

  // Whatever was typed during the save is now an edit of the new version.
  const current = unsavedEdits.get(id).get(path)
  const hasMore = current !== undefined && current.text !== sent.text
  putEdit(id, path, hasMore ? { text: current.text, base: file?.hash ?? '' } : undefined)
}

/** Returns a project's unsaved files. They are shared with the user's other tabs. */
export function useEdits(project: string): Edits {
  const saving = useMutation({
    mutationFn: (path: string) => saveEdit(project, path),
    // Mutations in one scope run one after another.
    scope: { id: project },
    onMutate: (path) => setError(project, path, undefined),
    // Errors are kept by file, since the mutation remembers only its last, and only while its
    // screen is shown.
    async onError(error, path) {
      await invalidate('projects')
      if (unsavedEdits.get(project).has(path)) setError(project, path, error)
    },
  })
  return {
    all: useStoreValue(unsavedEdits, project),
    put: (path, edit) => putEdit(project, path, edit),
    save: (path) => saving.mutate(path),
    saving: saving.isPending,
    errors: useStoreValue(saveErrors, project),
    dismiss: (path) => setError(project, path, undefined),
  }
}
