// Keeps lists and summaries up to date, with as few requests as it can.
import { type Change, subscribe } from './changes'
import { DataError } from './http'
import { type AnyDoc, type Evaluator, evaluator } from './query'
import type { Query, Untyped } from './types'

/** The start of a query's list, as the host sent it. */
export interface Listing {
  items: AnyDoc[]
  /** Whether more documents match. */
  hasMore: boolean
  /** The collection's `date` fields. */
  dates: string[]
}

/** How many documents are kept beyond a list's limit, to replace those that leave it. */
const MARGIN = 50
/** Every open tab sees a change at once, so the loads that it causes are spread over this long. */
const SPREAD_MS = 500
/** Changes that arrive within this long are shown together. */
const FRAME_MS = 16
const RETRY_MS = 3000
/** A summary follows this many changes promptly, and from then on one in each interval. */
const SUMMARY_BURST = 5
const SUMMARY_INTERVAL_MS = 10_000

/** Gives a list, and again whenever a change affects it. Returns a function that stops it. */
export function watchList(
  collection: string,
  query: Query<Untyped> & { limit: number },
  fetchListing: (limit: number) => Promise<Listing>,
  onItems: (items: AnyDoc[]) => void,
  onError: (error: Error) => void,
): () => void {
  const { limit } = query
  let list: PatchedList | undefined
  let shown: AnyDoc[] | undefined
  /** The changes since the load under way began, which its answer may lack. */
  let missed: Change[] | undefined

  const loader = new Loader(onError, async () => {
    missed = []
    try {
      const listing = await fetchListing(limit + MARGIN)
      list = new PatchedList(listing, evaluator(query, listing.dates), limit + 2 * MARGIN)
      for (const change of missed) list.apply(change)
      queueMicrotask(show)
    } catch (error) {
      list = undefined
      throw error
    } finally {
      missed = undefined
      shown = undefined
    }
  })

  function show(): void {
    if (!list || loader.isStopped) return
    if (list.hasMore && list.docs.length < limit && !missed) {
      loader.schedule(Math.random() * SPREAD_MS)
    }

    const items = list.docs.slice(0, limit)
    if (shown?.length === items.length && shown.every((doc, index) => doc === items[index])) return
    shown = items
    onItems([...items])
  }

  const unsubscribe = subscribe({
    collection,
    reload: (delay) => loader.schedule(delay),
    apply(change, isOwn) {
      missed?.push(change)
      list?.apply(change)
      if (isOwn) queueMicrotask(show)
      else setTimeout(show, FRAME_MS)
    },
  })

  return () => {
    loader.stop()
    unsubscribe()
  }
}

/** Gives a summary, and again after changes. Returns a function that stops it. */
export function watchSummary<Groups>(
  collection: string,
  fetchGroups: () => Promise<Groups>,
  onGroups: (groups: Groups) => void,
  onError: (error: Error) => void,
): () => void {
  const loader = new Loader(onError, async () => {
    const groups = await fetchGroups()
    queueMicrotask(() => loader.isStopped || onGroups(groups))
  })

  // An event does not say what a document was before, so only the host can add up the new totals.
  let allowedAt = 0
  const unsubscribe = subscribe({
    collection,
    reload: (delay) => loader.schedule(delay),
    apply(_, isOwn) {
      if (isOwn) {
        loader.schedule(0)
      } else if (!loader.isScheduled) {
        const now = Date.now()
        allowedAt = Math.max(allowedAt, now - SUMMARY_BURST * SUMMARY_INTERVAL_MS)
        allowedAt += SUMMARY_INTERVAL_MS
        const wait = Math.max(allowedAt - now, 0)
        loader.schedule(wait + Math.random() * Math.max(wait / 2, SPREAD_MS))
      }
    },
  })

  return () => {
    loader.stop()
    unsubscribe()
  }
}

/** The start of a query's list: in order, every document that matches, up to `last`. */
class PatchedList {
  docs: AnyDoc[] = []
  /** The place beyond which the list is not known. There is none if all of it is. */
  private last?: AnyDoc
  private readonly query: Evaluator
  private readonly capacity: number

  constructor({ items, hasMore }: Listing, query: Evaluator, capacity: number) {
    this.query = query
    this.capacity = capacity
    if (hasMore) this.last = items.at(-1)

    // A document that moved while the pages were read is on two of them. The later is the newer.
    const byId = new Map(items.map((doc) => [doc.id, doc]))
    this.docs = [...byId.values()].sort(query.compare)
  }

  get hasMore(): boolean {
    return this.last !== undefined
  }

  apply({ id, document }: Change): void {
    const { docs, last, query } = this

    const index = docs.findIndex((doc) => doc.id === id)
    const old = docs[index]
    if (old && document && old._version >= document._version) return
    if (old) docs.splice(index, 1)

    if (!document || !query.matches(document)) return
    if (last && query.compare(document, last) > 0) return
    const next = docs.findIndex((doc) => query.compare(document, doc) < 0)
    docs.splice(next < 0 ? docs.length : next, 0, document)

    if (docs.length > this.capacity) {
      docs.pop()
      this.last = docs.at(-1)
    }
  }
}

/** Runs one load at a time, so that an older answer never lands after a newer one. */
class Loader {
  isStopped = false
  private isLoading = false
  /** When the next load should start, if one should. */
  private dueAt = Infinity
  private timer?: ReturnType<typeof setTimeout>
  private readonly onError: (error: Error) => void
  private readonly load: () => Promise<void>

  constructor(onError: (error: Error) => void, load: () => Promise<void>) {
    this.onError = onError
    this.load = load
  }

  get isScheduled(): boolean {
    return this.dueAt < Infinity
  }

  /** Makes sure that a load starts within `delay`, or else once the one under way has ended. */
  schedule(delay: number): void {
    this.dueAt = Math.min(this.dueAt, Date.now() + delay)
    if (this.isLoading || this.isStopped) return

    clearTimeout(this.timer)
    this.timer = setTimeout(() => this.run(), Math.max(this.dueAt - Date.now(), 0))
  }

  stop(): void {
    this.isStopped = true
    clearTimeout(this.timer)
  }

  private async run(): Promise<void> {
    this.dueAt = Infinity
    this.isLoading = true
    try {
      await this.load()
    } catch (error) {
      // What the listener throws is then the page's error, and not the load's.
      queueMicrotask(() => this.isStopped || this.onError(error as Error))
      const passes = !(error instanceof DataError) || error.status === 429 || error.status >= 500
      if (passes) this.dueAt = Date.now() + RETRY_MS * (1 + Math.random())
    }

    this.isLoading = false
    if (this.isScheduled) this.schedule(Infinity)
  }
}
