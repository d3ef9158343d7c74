// Keeps a project's list of runs up to date.
import { useEffect } from 'react'
import { invalidate, POLL_INTERVAL_MS, queryClient } from '../../api/cache'
import { hasErrorCode, type Run } from '../../api/client'
import { useRuns } from '../../api/runs'

const RUNS_PER_PAGE = 10

/**
 * Returns a project's runs, newest first. Only the newest is polled. When it changes, the rest and
 * the project are refetched.
 */
export function useProjectRuns(projectId: string): {
  runs: Run[]
  history: ReturnType<typeof useRuns>
} {
  const history = useRuns({ projectId, limit: RUNS_PER_PAGE })
  const polled = useRuns({ projectId, limit: 1 }, POLL_INTERVAL_MS)
  const newest = polled.data?.[0]
  const state = hasErrorCode(polled.error, 'not_found')
    ? 'deleted'
    : newest && `${newest.id} ${newest.status}`
  useEffect(() => {
    if (!state) return
    void queryClient.invalidateQueries(
      { queryKey: ['runs', { projectId, limit: RUNS_PER_PAGE }] },
      { cancelRefetch: false },
    )

    void invalidate('projects')
  }, [projectId, state])

  const older = (history.data ?? []).filter((run) => run.id !== newest?.id)

  return {
    runs: (newest ? [newest, ...older] : older).sort((a, b) => (a.id < b.id ? 1 : -1)),
    history,
  }
}
