// The runs that this tab follows. However many events arrive, screens hear of them at most twenty times a second.
import { useCallback, useSyncExternalStore } from 'react'
import type { Run } from '../api/client'
import { refresh, trouble } from '../api/queries'
import { notify } from '../ui/preferences'
import { emptyView, fold, type RunView } from './fold'
import { Transport } from './transport'

interface Followed {
  run: Run
  view: RunView
  /** A copy of the view's top level, which is how React sees that it changed. */
  snapshot: RunView
  listeners: Set<() => void>
  /** No more events will come. */
  over: boolean
}

const RENDER_MS = 50
const KEPT_RUNS = 40
const NOTHING = emptyView()

const followed = new Map<string, Followed>()
const changed = new Set<Followed>()

const transport = new Transport({
  wanted: () =>
    [...followed].filter(([, entry]) => !entry.over).map(([id, entry]) => [id, entry.view.seq]),
  events(id, events) {
    const entry = followed.get(id)
    if (!entry || entry.over || events.length === 0) return
    for (const event of events) fold(entry.view, event)
    if (entry.view.ended) end(entry)
    if (changed.size === 0) setTimeout(render, RENDER_MS)
    changed.add(entry)
  },
  gone(id) {
    const entry = followed.get(id)
    if (!entry || entry.over) return
    end(entry)
    entry.listeners.forEach((listener) => listener())
  },
  reachable: (yes) => trouble.set('unreachable', !yes),
})

function render(): void {
  for (const entry of changed) {
    entry.snapshot = { ...entry.view }
    entry.listeners.forEach((listener) => listener())
  }
  changed.clear()
}

function end(entry: Followed): void {
  entry.over = true
  if (entry.run.endedAt != null) return
  void refresh('runs', 'projects')
  const status = entry.view.change?.status
  if (status === 'succeeded' || status === 'failed')
    notify(
      status === 'failed' ? 'A run failed' : 'A run has finished',
      entry.run.name,
      entry.run.id,
    )
}

/** An active run is followed to its end even when no screen shows it any more, for the notification's sake. */
function listen(run: Run, listener: () => void): () => void {
  let entry = followed.get(run.id)
  if (!entry) {
    const unused = [...followed].filter(([, other]) => other.over && other.listeners.size === 0)
    for (const [id] of unused.slice(0, -KEPT_RUNS)) followed.delete(id)
    entry = { run, view: emptyView(run.kind), snapshot: NOTHING, listeners: new Set(), over: false }
    followed.set(run.id, entry)
    transport.follow(run.id, 0)
  }
  const { listeners } = entry
  listeners.add(listener)
  return () => listeners.delete(listener)
}

export function useRunView(run: Run | undefined): RunView {
  const subscribe = useCallback(
    (listener: () => void) => (run ? listen(run, listener) : () => undefined),
    [run],
  )
  return useSyncExternalStore(subscribe, () => (run && followed.get(run.id)?.snapshot) ?? NOTHING)
}

/** Resolves when `holds` does, or the run ends or is deleted. */
export function until(run: Run, holds: (view: RunView) => boolean): Promise<RunView> {
  return new Promise((resolve) => {
    const check = (): void => {
      const { view = NOTHING, over = false } = followed.get(run.id) ?? {}
      if (!over && !holds(view)) return
      stop()
      resolve(view)
    }
    const stop = listen(run, check)
    check()
  })
}
