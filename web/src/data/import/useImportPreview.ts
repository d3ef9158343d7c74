// Asks the server what a file would import as, again whenever an option changes.
import { useQuery } from '@tanstack/react-query'
import { useId, useState } from 'react'
import { ApiError } from '../../api/client'
import {
  type CollectionRef,
  type ImportOptions,
  type ImportReport,
  previewImport,
} from '../../api/data'
import { useDebounced } from '../../lib/hooks'

/** A file's columns and sheets. The server also sends them when it refuses the file. */
export type Outline = Pick<ImportReport, 'columns' | 'sheets' | 'sheet'>

export interface ImportPreview {
  /** The answer for the present options, if they are accepted. */
  report: ImportReport | undefined
  /** The latest answer's refusal. */
  error: Error | null
  /** The latest columns and sheets that are known. */
  outline: Outline | undefined
  /** The first rows of the latest report. */
  sample: ImportReport['sample']
  isLoading: boolean
  retry: () => void
}

/** What stays on the screen while the next answer is awaited. */
interface LatestAnswer extends Pick<ImportPreview, 'error' | 'outline' | 'sample'> {
  answer?: ImportReport | Error
}

/**
 * Previews an import. With no `target`, nothing is asked. A component that calls it must be
 * replaced when the file changes.
 */
export function useImportPreview(
  target: CollectionRef | undefined,
  file: File,
  options: ImportOptions,
): ImportPreview {
  // Every request sends the whole file, so typing a name must not start one for each letter.
  const request = JSON.stringify([target, { ...options, columns: [...options.columns] }])
  const isSettled = useDebounced(request) === request

  const fileKey = useId()
  const query = useQuery({
    queryKey: ['import-preview', fileKey, request],
    queryFn: () => previewImport(target!, file, options),
    enabled: target !== undefined && isSettled,
    staleTime: Infinity,
    gcTime: 0,
    refetchOnWindowFocus: false,
  })

  const [latest, setLatest] = useState<LatestAnswer>({
    error: null,
    outline: undefined,
    sample: [],
  })
  const answer = query.data ?? query.error
  if (answer && answer !== latest.answer) {
    setLatest({
      answer,
      error: query.error,
      outline: query.data ?? outlineOf(query.error) ?? latest.outline,
      sample: query.data?.sample ?? [],
    })
  }

  return {
    report: query.data,
    error: latest.error,
    outline: latest.outline,
    sample: latest.sample,
    isLoading: target !== undefined && query.isPending,
    retry: () => void query.refetch(),
  }
}

function outlineOf(error: Error | null): Outline | undefined {
  const details = error instanceof ApiError ? (error.details as Partial<Outline> | null) : null
  return details?.columns ? (details as Outline) : undefined
}
