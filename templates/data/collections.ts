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

type Test<V> =
  V | null | { eq?: V | null; ne?: V | null; lt?: V; lte?: V; gt?: V; gte?: V; in?: (V | null)[] }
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
  watch(
    query: Query<T>,
    onItems: (items: Doc<T>[]) => void,
    onError?: (error: Error) => void,
  ): () => void
}

export interface Visitor {
  id: string
  email: string
  /** Their email address, if they have given no name. */
  name: string
  /** False for a guest, whose account is for this app only. */
  member: boolean
  /** Given by the app's owner. Checking them in the page protects no data. */
  roles: string[]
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

export function collection<T extends object = Record<string, unknown>>(
  name: string,
): Collection<T> {
  const path = `/_data/${encodeURIComponent(name)}`
  const at = (id: string): string => `${path}/${encodeURIComponent(id)}`

  async function write<Answer>(method: string, url: string, body?: string): Promise<Answer> {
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
      const query = new URLSearchParams({
        where: JSON.stringify(where),
        order: order ?? '',
        limit: size,
        cursor,
      })
      const page: { items: Doc<T>[]; next: string | null } = await request(
        'GET',
        `${path}?${query}`,
      )
      items.push(...page.items)
      cursor = page.next
    }
    return items
  }

  return {
    create: (fields) => write('POST', path, JSON.stringify(fields)),
    get: (id) => request('GET', at(id)),
    list,
    update: (id, fields, version) =>
      write('PATCH', at(id), toJson(id, version ? { ...fields, _version: version } : fields)),
    remove: (id) => write('DELETE', at(id)),
    watch: (query, onItems, onError = console.error) =>
      watch(name, () => list(query), onItems, onError),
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

/** Signs the visitor out of this app, and leaves the page. */
export async function signOut(): Promise<void> {
  // Only a form follows the answer, a redirect that may end on another origin.
  const form = document.createElement('form')
  form.method = 'post'
  form.action = '/_auth/sign-out'
  document.body.append(form)
  form.submit()
}

async function request<Answer>(method: string, url: string, body?: string): Promise<Answer> {
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(url, { method, headers, body })
  if (response.status === 204) return undefined as Answer
  const answer = await response
    .text()
    .then(fromJson)
    .catch(() => undefined)
  if (response.ok && answer) return answer
  // Someone who is signed in and still refused gets 403, which another sign-in would not change.
  if (response.status === 401) signIn()
  const { code = 'unavailable', message = 'The data cannot be reached.' } = answer?.error ?? {}
  throw new DataError(response.status, code, message)
}

// JavaScript rounds a number such as 1234567890123456789, and writes 1.0 as 1. So the text of such numbers is remembered,
// by document and field, and a number that the app sends back unchanged is written as it was read.
const numberTexts = new Map<string, Map<string, string[]>>()
const STRING_OR_NUMBER = /("[^"\\]*(?:\\.[^"\\]*)*")|-?\d[\d.eE+-]*/g

/** Parses an answer, and remembers the numbers of the documents in it. */
function fromJson(json: string): ReturnType<typeof JSON.parse> {
  const answer = JSON.parse(json)
  const quoted = JSON.parse(
    json.replace(STRING_OR_NUMBER, (token, string) => string ?? `"${token}"`),
  )
  if (answer.id) remember(answer, quoted)
  else answer.items?.forEach((item: Stored, index: number) => remember(item, quoted.items[index]))
  return answer
}

/** `quoted` is the same document, with the text of each number in its place. */
function remember(doc: Stored, quoted: Record<string, unknown>): void {
  const fields = new Map<string, string[]>()
  for (const [name, value] of Object.entries(doc)) {
    const texts = numbersIn(value, quoted[name])
    if (texts.some((text) => String(Number(text)) !== text)) fields.set(name, texts)
  }
  if (fields.size > 0) numberTexts.set(doc.id, fields)
  else numberTexts.delete(doc.id)
}

function numbersIn(value: unknown, quoted: unknown): string[] {
  if (typeof value === 'number') return [String(quoted)]
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, inner]) =>
    numbersIn(inner, (quoted as Record<string, unknown>)[key]),
  )
}

/** Writes fields of the document `id` as JSON. */
function toJson(id: string, fields: object): string {
  const members = Object.entries(fields).map(([name, value]) => {
    const unused = [...(numberTexts.get(id)?.get(name) ?? [])]
    const member = JSON.stringify({ [name]: value }).slice(1, -1)
    return member.replace(STRING_OR_NUMBER, (token) => {
      const index = unused.findIndex((text) => Number(text) === Number(token))
      return index < 0 ? token : String(unused.splice(index, 1))
    })
  })
  return `{${members.filter((member) => member !== '').join(',')}}`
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
