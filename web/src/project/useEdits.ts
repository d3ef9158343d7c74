// Unsaved text, and saving it. The text is kept until a version holds it, so neither a conflict nor a failure loses it.
import { useMutation } from '@tanstack/react-query'
import { useEffect, useState } from 'react'
import { saveFile } from '../api/actions'
import { api, byId, hasCode, must } from '../api/client'
import { refresh } from '../api/queries'
import type { RunView } from '../live/fold'
import { until } from '../live/runs'

export interface Edit {
  text: string
  /** The hash of the file that it was typed over. */
  base: string
  /** The hash that it was saved as. It stands in for that file until the file has been read. */
  savedAs?: string
}

export interface Edits {
  all: ReadonlyMap<string, Edit>
  put(path: string, edit: Edit | undefined): void
  save(path: string, edit: Edit): void
  saving: boolean
  /** The path that could not be saved over a newer version. */
  conflict: string | undefined
  error: Error | null
  dismiss(): void
}

function isSaved(view: RunView): boolean {
  return view.attempts.some(({ step }) => step.id === 'save' && step.state === 'succeeded')
}

/** Kept for the life of the tab, so that a visit to another screen loses nothing. */
const kept = new Map<string, ReadonlyMap<string, Edit>>()

addEventListener('beforeunload', (event) => {
  if ([...kept.values()].some((edits) => [...edits.values()].some((edit) => !edit.savedAs))) event.preventDefault()
})

export function useEdits(project: string): Edits {
  const [all, setAll] = useState(() => kept.get(project) ?? new Map<string, Edit>())
  useEffect(() => void kept.set(project, all), [project, all])

  function change(path: string, update: (edit: Edit | undefined) => Edit | undefined): void {
    setAll((before) => {
      const [after, edit] = [new Map(before), update(before.get(path))]
      if (edit) after.set(path, edit)
      else after.delete(path)
      return after
    })
  }

  const save = useMutation({
    mutationFn: async ({ path, text, base }: Edit & { path: string }) => {
      const run = await saveFile(project, path, text, base)
      const view = await until(run, isSaved)
      if (!isSaved(view)) throw new Error(view.change?.error ?? 'The save was stopped.')
      const changes = await must(api.GET('/api/v1/runs/{id}/changes', byId(run.id)))
      const hash = changes.items.find((file) => file.path === path)?.after ?? base
      // What was typed in the meantime now stands on the saved file.
      change(
        path,
        (edit) => edit && (edit.text === text ? { text, base, savedAs: hash } : { text: edit.text, base: hash }),
      )
    },
    onSettled: () => refresh('projects'),
  })
  const conflict = hasCode(save.error, 'stale') ? save.variables?.path : undefined
  return {
    all,
    put: (path, edit) => change(path, () => edit),
    save: (path, edit) => save.mutate({ path, ...edit }),
    saving: save.isPending,
    conflict,
    error: conflict ? null : save.error,
    dismiss: save.reset,
  }
}
