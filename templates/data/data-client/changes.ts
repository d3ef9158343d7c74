// Tells a page's watchers of changes: everybody's from the host's stream, and its own at once.
import { fromJson } from './http'
import type { AnyDoc } from './query'

export interface Change {
  collection: string
  id: string
  /** The document as it now is, or null if it is gone or may no longer be read. */
  document: AnyDoc | null
}

export interface Subscriber {
  collection: string
  /** Takes a change. `isOwn` says that this page may have made it, and must show it at once. */
  apply(change: Change, isOwn: boolean): void
  /** Loads again after `delay`, since changes may have been missed. */
  reload(delay: number): void
}

/** How long a first load waits for the stream, which some proxies hold back. */
const OPEN_MS = 1000
/** How long the stream outlives its last watcher, whom another often replaces. */
const LINGER_MS = 3000
const RECONNECT_MS = 5000
/** How long the stream may take to confirm one of the page's own writes. */
const CONFIRM_MS = 5000
/** Every open tab gets a reset at once, so their loads are spread over this long. */
const RESET_SPREAD_MS = 500

const subscribers = new Set<Subscriber>()
// A browser opens only six connections to a host, so all watchers share one stream, and a hidden
// tab has none.
let stream: EventSource | undefined

/** For each write under way, the newest version of each document that the stream has had since. */
const writesUnderWay = new Set<{ heard: Map<string, number>; hasGap: boolean }>()
/** The page's own changes that watchers have been given, and that the stream has yet to reach. */
const unconfirmed = new Map<string, Change>()

/** Starts a subscriber's first load and gives it changes. Returns a function that stops that. */
export function subscribe(subscriber: Subscriber): () => void {
  subscribers.add(subscriber)
  document.addEventListener('visibilitychange', connect)
  connect()

  // A list that is loaded before the stream is open could miss a change.
  subscriber.reload(stream?.readyState === EventSource.CONNECTING ? OPEN_MS : 0)

  return () => {
    subscribers.delete(subscriber)
    setTimeout(connect, LINGER_MS)
  }
}

/** Sends a write, and gives its changes to the watchers unless the stream has overtaken them. */
export async function publish<Answer>(
  send: () => Promise<Answer>,
  changesOf: (answer: Answer) => Change[],
): Promise<Answer> {
  const write = { heard: new Map<string, number>(), hasGap: false }
  writesUnderWay.add(write)

  try {
    const answer = await send()
    for (const change of changesOf(answer)) {
      if (write.hasGap) reload(0, change.collection)
      else if (versionOf(change) > (write.heard.get(change.id) ?? 0)) applyOwn(change)
    }
    return answer
  } finally {
    writesUnderWay.delete(write)
  }
}

function versionOf(change: Change | undefined): number {
  if (!change) return 0
  return change.document?._version ?? Infinity
}

function subscribersOf(collection?: string): Subscriber[] {
  return [...subscribers].filter((one) => !collection || one.collection === collection)
}

function applyOwn(change: Change): void {
  const watchers = subscribersOf(change.collection)
  if (watchers.length === 0 || versionOf(change) <= versionOf(unconfirmed.get(change.id))) return

  unconfirmed.set(change.id, change)
  for (const watcher of watchers) watcher.apply(change, true)

  // The stream says nothing of a document that the visitor may write but not read.
  setTimeout(() => {
    if (unconfirmed.get(change.id) !== change) return
    unconfirmed.delete(change.id)
    reload(0, change.collection)
  }, CONFIRM_MS)
}

function applyFromStream(change: Change): void {
  const version = versionOf(change)
  for (const { heard } of writesUnderWay) {
    heard.set(change.id, Math.max(version, heard.get(change.id) ?? 0))
  }

  if (version < versionOf(unconfirmed.get(change.id))) return
  unconfirmed.delete(change.id)
  // The stream may bring one of the page's own writes before its answer does.
  const mayBeOwn = writesUnderWay.size > 0
  for (const watcher of subscribersOf(change.collection)) watcher.apply(change, mayBeOwn)
}

function reload(delay: number, collection?: string): void {
  for (const watcher of subscribersOf(collection)) watcher.reload(delay)
}

/** Loads again after a gap in the stream, across which nothing that is known can be trusted. */
function restart(delay: number, collection?: string): void {
  for (const write of writesUnderWay) write.hasGap = true
  for (const [id, change] of unconfirmed) {
    if (!collection || change.collection === collection) unconfirmed.delete(id)
  }
  reload(delay, collection)
}

/** Opens or closes the stream, to suit the watchers and the tab. */
function connect(): void {
  if (subscribers.size === 0 || document.hidden) {
    stream?.close()
    stream = undefined
    return
  }
  if (stream && stream.readyState !== EventSource.CLOSED) return

  const opened = new EventSource('/_data/')
  stream = opened
  // The browser resumes a lost connection where it ended, but nothing would then say that the
  // visitor's rights have changed meanwhile. So every opening counts as following a gap.
  let isResumed = false
  opened.addEventListener('open', () => {
    restart(isResumed ? Math.random() * RESET_SPREAD_MS : 0)
    isResumed = true
  })

  opened.addEventListener('message', ({ data }) => {
    const event = fromJson(data)
    if (event.type === 'document') applyFromStream(event)
    else restart(Math.random() * RESET_SPREAD_MS, event.collection)
  })

  // The browser does not retry a refused connection. A list tells the visitor why it was refused.
  opened.addEventListener('error', () => {
    if (opened.readyState !== EventSource.CLOSED) return
    restart(0)
    setTimeout(connect, RECONNECT_MS * (1 + Math.random()))
  })
}
