// Collections of JSON documents, which the app's host keeps. data.json says who may read and write each.

/** What the host adds to every document. Times are in milliseconds. */
export interface Stored {
  id: string
  _version: number
  _createdAt: number
  _updatedAt: number
  _creator: string | null
  /** Only members are shown it. */
  _creatorEmail?: string
}

export type Doc<T> = T & Stored

type Test<V> = V | null | { eq?: V | null; ne?: V | null; lt?: V; lte?: V; gt?: V; gte?: V; in?: (V | null)[] }
type Field<T> = keyof Doc<T> & string

export interface Query<T> {
  where?: { [Name in keyof Doc<T>]?: Test<Doc<T>[Name]> }
  /** A field, with `-` before it for descending. Newest first if left out. */
  order?: Field<T> | `-${Field<T>}`
  /** 200 if left out. */
  limit?: number
}

export interface Collection<T> {
  create(fields: T): Promise<Doc<T>>
  get(id: string): Promise<Doc<T>>
  list(query?: Query<T>): Promise<Doc<T>[]>
  /** Sets these fields. Given the `_version` that was read, it fails if the document has changed since. */
  update(id: string, fields: Partial<T>, version?: number): Promise<Doc<T>>
  remove(id: string): Promise<void>
  /** Gives the list now, and again whenever anyone changes the collection. Returns a function that stops it. */
  watch(query: Query<T>, onItems: (items: Doc<T>[]) => void, onError?: (error: Error) => void): () => void
}

export interface Visitor {
  id: string
  email: string
}

export class DataError extends Error {
  status: number
  /** Such as `version_conflict`. */
  code: string

  constructor(status: number, code: string, message: string) {
    super(message)
    this.status = status
    this.code = code
  }
}

const PAGE = 200

export function collection<T extends object = Record<string, unknown>>(name: string): Collection<T> {
  const path = `/_data/${encodeURIComponent(name)}`
  const at = (id: string): string => `${path}/${encodeURIComponent(id)}`

  async function write<Answer>(method: string, url: string, body?: object): Promise<Answer> {
    try {
      return await request<Answer>(method, url, body)
    } finally {
      refresh(name)
    }
  }

  async function list({ where = {}, order, limit = PAGE }: Query<T> = {}): Promise<Doc<T>[]> {
    const items: Doc<T>[] = []
    for (let cursor: string | null = ''; cursor !== null && items.length < limit;) {
      const size = String(Math.min(limit - items.length, PAGE))
      const query = new URLSearchParams({ where: JSON.stringify(where), order: order ?? '', limit: size, cursor })
      const page: { items: Doc<T>[]; next: string | null } = await request('GET', `${path}?${query}`)
      items.push(...page.items)
      cursor = page.next
    }
    return items
  }

  return {
    create: (fields) => write('POST', path, fields),
    get: (id) => request('GET', at(id)),
    list,
    update: (id, fields, version) => write('PATCH', at(id), version ? { ...fields, _version: version } : fields),
    remove: (id) => write('DELETE', at(id)),
    watch: (query, onItems, onError = console.error) => watch(name, () => list(query), onItems, onError),
  }
}

/** Null if they have not signed in to this app. */
export async function getVisitor(): Promise<Visitor | null> {
  return (await request<{ visitor: Visitor | null }>('GET', '/_auth/visitor')).visitor
}

/** Leaves the page, and comes back to it. Someone who is signed in to the host is asked nothing. */
export function signIn(): void {
  const query = new URLSearchParams({ next: location.pathname + location.search })
  const framedBy = location.ancestorOrigins?.[0]
  if (framedBy) query.set('via', framedBy)
  location.replace(`/_auth/sign-in?${query}${location.hash}`)
}

async function request<Answer>(method: string, url: string, body?: object): Promise<Answer> {
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) })
  if (response.status === 204) return undefined as Answer
  const answer = await response.json().catch(() => undefined)
  if (response.ok && answer) return answer
  if (response.status === 401) signIn()
  const { code = 'unavailable', message = 'The data cannot be reached.' } = answer?.error ?? {}
  throw new DataError(response.status, code, message)
}

// A browser opens only six connections to a host, so all watchers share one stream, and a hidden tab has none.
const watchers = new Set<{ name: string; load: () => void }>()
let stream: EventSource | undefined

function watch<Items>(
  name: string,
  list: () => Promise<Items>,
  onItems: (items: Items) => void,
  onError: (error: Error) => void,
): () => void {
  let [loading, stale] = [false, false]
  // One list is asked for at a time, so an older one never lands after a newer one.
  async function load(): Promise<void> {
    stale = true
    if (loading) return
    loading = true
    while (stale && watchers.has(watcher)) {
      stale = false
      let pause = 100
      try {
        const items = await list()
        // What the listener throws is then the page's error, and not the list's.
        queueMicrotask(() => watchers.has(watcher) && onItems(items))
      } catch (error) {
        queueMicrotask(() => watchers.has(watcher) && onError(error as Error))
        const passes = !(error instanceof DataError) || error.status === 429 || error.status >= 500
        if (passes) [stale, pause] = [true, 3000]
      }
      if (stale) await new Promise((done) => setTimeout(done, pause))
    }
    loading = false
  }
  const watcher = { name, load }
  watchers.add(watcher)
  document.addEventListener('visibilitychange', connect)
  connect()
  void load()
  return () => {
    watchers.delete(watcher)
    connect()
  }
}

function refresh(name?: string): void {
  for (const watcher of watchers) if (name === undefined || watcher.name === name) watcher.load()
}

function connect(): void {
  if (watchers.size === 0 || document.hidden) {
    stream?.close()
    stream = undefined
  } else if (!stream || stream.readyState === EventSource.CLOSED) {
    const opened = (stream = new EventSource('/_data/'))
    opened.onopen = () => refresh()
    opened.onmessage = ({ data }) => refresh(JSON.parse(data).collection)
    // The browser retries a lost connection by itself, but not a refused one.
    opened.onerror = () => {
      if (opened.readyState !== EventSource.CLOSED) return
      refresh()
      setTimeout(connect, 5000)
    }
  }
}
