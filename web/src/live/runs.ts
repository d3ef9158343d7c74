// The runs that this tab follows. However many events arrive, screens are updated at most twenty
// times a second.
import { useCallback, useSyncExternalStore } from 'react'
import { connectionProblems, invalidate } from '../api/cache'
import type { Run } from '../api/client'
import { showNotification } from '../lib/preferences'
import { foldEvent } from './fold'
import { Transport } from './transport'
import { emptyView, type RunView } from './view'

interface FollowedRun {
  run: Run
  view: RunView
  /** A copy of the view's top level, which is how React sees that it changed. */
  snapshot: RunView
  listeners: Set<() => void>
  /** No more events will come. */
  finished: boolean
}

const RENDER_INTERVAL_MS = 50
const MAX_CACHED_RUNS = 40
const EMPTY_VIEW = emptyView()

const followed = new Map<string, FollowedRun>()
const pendingRender = new Set<FollowedRun>()

const transport = new Transport({
  subscriptions: () =>
    [...followed].filter(([, entry]) => !entry.finished).map(([id, entry]) => [id, entry.view.seq]),
  onEvents(id, batch) {
    const entry = followed.get(id)
    if (!entry || entry.finished || batch.length === 0) return

    for (const event of batch) foldEvent(entry.view, event)
    if (entry.view.ended) finish(entry)
    if (pendingRender.size === 0) setTimeout(render, RENDER_INTERVAL_MS)
    pendingRender.add(entry)
  },
  onGone(id) {
    const entry = followed.get(id)
    if (!entry || entry.finished) return

    finish(entry)
    entry.listeners.forEach((listener) => listener())
  },
  onReachable: (isReachable) => connectionProblems.set('unreachable', !isReachable),
})

function render(): void {
  for (const entry of pendingRender) {
    entry.snapshot = { ...entry.view }
    entry.listeners.forEach((listener) => listener())
  }
  pendingRender.clear()
}

function finish(entry: FollowedRun): void {
  entry.finished = true
  if (entry.run.endedAt != null) return

  void invalidate('runs', 'projects')
  const status = entry.view.statusChange?.status
  if (status === 'succeeded' || status === 'failed') {
    showNotification(
      status === 'failed' ? 'A run failed' : 'A run has finished',
      entry.run.name,
      entry.run.id,
    )
  }
}

/**
 * Follows a run, and returns the function that unsubscribes. An active run is followed to its end
 * even when no screen shows it, so that the notification can be sent.
 */
function subscribeToRun(run: Run, listener: () => void): () => void {
  let entry = followed.get(run.id)
  if (!entry) {
    const unused = [...followed].filter(([, other]) => other.finished && other.listeners.size === 0)
    for (const [id] of unused.slice(0, -MAX_CACHED_RUNS)) followed.delete(id)
    entry = {
      run,
      view: emptyView(run.kind),
      snapshot: EMPTY_VIEW,
      listeners: new Set(),
      finished: false,
    }

    followed.set(run.id, entry)
    transport.follow(run.id, 0)
  }

  const { listeners } = entry
  listeners.add(listener)
  return () => listeners.delete(listener)
}

/** Returns a run's view, and renders again as its events arrive. */
export function useRunView(run: Run | undefined): RunView {
  const subscribe = useCallback(
    (listener: () => void) => (run ? subscribeToRun(run, listener) : () => undefined),
    [run],
  )
  return useSyncExternalStore(
    subscribe,
    () => (run && followed.get(run.id)?.snapshot) ?? EMPTY_VIEW,
  )
}

/** Resolves when `condition` is true, or when the run ends or is deleted. */
export function waitForRun(
  run: Run,
  condition: (view: RunView) => boolean = () => false,
): Promise<RunView> {
  return new Promise((resolve) => {
    const check = (): void => {
      const { view = EMPTY_VIEW, finished = false } = followed.get(run.id) ?? {}
      if (!finished && !condition(view)) return

      stop()
      resolve(view)
    }

    const stop = subscribeToRun(run, check)
    check()
  })
}
