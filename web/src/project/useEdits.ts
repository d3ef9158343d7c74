// Saving typed text. It is kept until a version holds it, so neither a conflict nor a failure loses it.
import { useMutation } from '@tanstack/react-query'
import { saveFile } from '../api/actions'
import { api, byId, hasCode, must } from '../api/client'
import { filesQuery, queries, refresh, textQuery } from '../api/queries'
import { madeVersion } from '../live/fold'
import { until } from '../live/runs'
import { useKept } from '../ui/kept'
import { type Edit, edits } from './unsent'

export interface Edits {
  all: ReadonlyMap<string, Edit>
  put(path: string, edit: Edit | undefined): void
  /** Waits for an active run to end, and then saves the text as it is by then. */
  save(path: string): void
  saving: boolean
  /** The path that could not be saved over a newer version. */
  conflict: string | undefined
  error: Error | null
  dismiss(): void
}

function put(project: string, path: string, edit: Edit | undefined): void {
  const files = new Map(edits.get(project))
  if (edit) files.set(path, edit)
  else files.delete(path)
  edits.set(project, files)
}

async function save(id: string, path: string): Promise<void> {
  const [newest] = (await must(api.GET('/api/v1/runs', { params: { query: { projectId: id, limit: 1 } } }))).items
  if (newest && newest.endedAt == null) await until(newest, () => false)
  const sent = edits.get(id).get(path)
  if (!sent) return
  const view = await until(await saveFile(id, path, sent.text, sent.base), madeVersion)
  if (!madeVersion(view)) throw new Error(view.change?.error ?? 'The save was stopped.')

  // The new version is read before the text is let go, so the editor never shows the old one in between.
  const project = await must(api.GET('/api/v1/projects/{id}', byId(id)))
  const { version, entries } = await queries.fetchQuery(filesQuery(project))
  const file = entries.find((entry) => entry.path === path)
  await queries.fetchQuery(textQuery(id, version, file))
  queries.setQueryData(['projects', id], project)
  // Queries tell their screens on the next tick.
  await new Promise((resolve) => setTimeout(resolve))
  const now = edits.get(id).get(path)
  put(id, path, now && now.text !== sent.text ? { text: now.text, base: file?.hash ?? '' } : undefined)
}

export function useEdits(project: string): Edits {
  const saving = useMutation({
    mutationFn: (path: string) => save(project, path),
    // Saves in one scope take turns.
    scope: { id: project },
    onError: () => refresh('projects'),
  })
  const conflict = hasCode(saving.error, 'stale') ? saving.variables : undefined
  return {
    all: useKept(edits, project),
    put: (path, edit) => put(project, path, edit),
    save: (path) => saving.mutate(path),
    saving: saving.isPending,
    conflict,
    error: conflict ? null : saving.error,
    dismiss: saving.reset,
  }
}
