// Collections of JSON documents, which the app's host keeps. data.json says who may read and write
// each, and which fields it has.
import { type Change, publish } from './data-client/changes'
import { request, toJson } from './data-client/http'
import type { AnyDoc } from './data-client/query'
import type {
  Doc,
  Field,
  FieldsFor,
  Group,
  InputFor,
  NameFor,
  Query,
  Stored,
  StoredFile,
  SummaryQuery,
  Untyped,
  Write,
} from './data-client/types'
import { type Listing, watchList, watchSummary } from './data-client/watch'

export { DataError, signIn } from './data-client/http'
export type {
  Doc,
  DocOf,
  Group,
  InputOf,
  Query,
  Stored,
  StoredFile,
  SummaryQuery,
  Write,
} from './data-client/types'

/** `T` has a stored document's fields, and `Input` those that a new one must be given. */
export interface Collection<T, Input = T> {
  create(fields: Input): Promise<Doc<T>>
  get(id: string): Promise<Doc<T>>
  list(query?: Query<T>): Promise<Doc<T>[]>
  /** Sets these fields. Given the `_version` that was read, it fails if that has changed since. */
  update(id: string, fields: Partial<T>, version?: number): Promise<Doc<T>>
  remove(id: string): Promise<void>
  /** Gives the list now, and again whenever it changes. Returns a function that stops it. */
  watch(
    query: Query<T>,
    onItems: (items: Doc<T>[]) => void,
    onError?: (error: Error) => void,
  ): () => void
  /** Counts and adds up all the documents that match, without downloading them. */
  summary<By extends Field<T> = never>(query?: SummaryQuery<T, By>): Promise<Group<T, By>[]>
  /** Gives the summary now, and again after changes. Returns a function that stops it. */
  watchSummary<By extends Field<T> = never>(
    query: SummaryQuery<T, By>,
    onGroups: (groups: Group<T, By>[]) => void,
    onError?: (error: Error) => void,
  ): () => void
  /** Returns the address of the file in a field, for `href` or `src`, if there is one. */
  fileUrl(doc: Stored, field: keyof T & string): string | undefined
}

export interface Visitor {
  id: string
  email: string
  /** Their email address, if they have given no name. */
  name: string
  /** False for a guest, whose account is for this app only. */
  member: boolean
  /** Given by the app's owner. Only `role:` rules in data.json make them protect data. */
  roles: string[]
}

/** The most documents that the host sends at a time, and a list's default limit. */
const PAGE = 200

/** Opens a collection. Give it a type argument only if data.json declares no fields for it. */
export function collection<T extends object = Untyped, Name extends NameFor<T> = NameFor<T>>(
  name: Name,
): Collection<FieldsFor<T, Name>, InputFor<T, Name>>
export function collection(name: string): unknown {
  const path = `/_data/${encodeURIComponent(name)}`
  const pathOf = (id: string): string => `${path}/${encodeURIComponent(id)}`

  function save(method: string, url: string, body: string): Promise<AnyDoc> {
    return publish(
      () => request<AnyDoc>(method, url, body),
      (document) => [{ collection: name, id: document.id, document }],
    )
  }

  async function summary<By>(query: SummaryQuery<Untyped, By> = {}) {
    const { where, search, groupBy, sum, avg } = query
    const url = withQuery(`${path}/_summary`, { where, search, groupBy, sum, avg })
    return (await request<{ items: Group<Untyped, By>[] }>('GET', url)).items
  }

  const opened: Collection<Untyped> = {
    create: (fields) => save('POST', path, JSON.stringify(fields)),
    get: (id) => request('GET', pathOf(id)),
    list: async (query = {}) => (await fetchListing(path, query, query.limit ?? PAGE)).items,
    update: (id, fields, version) =>
      save('PATCH', pathOf(id), toJson(id, version ? { ...fields, _version: version } : fields)),
    remove: (id) =>
      publish(
        () => request<void>('DELETE', pathOf(id)),
        () => [{ collection: name, id, document: null }],
      ),

    watch(query, onItems, onError = console.error) {
      // The page must judge changes by what the host is sent, which has no `undefined` or `Date`.
      const sent = { ...JSON.parse(JSON.stringify(query)), limit: query.limit ?? PAGE }
      return watchList(name, sent, (limit) => fetchListing(path, sent, limit), onItems, onError)
    },

    summary,
    watchSummary: (query, onGroups, onError = console.error) =>
      watchSummary(name, () => summary(query), onGroups, onError),

    fileUrl(doc, field) {
      // The file's id makes the address change when the file does, so that a picture reloads.
      const file = doc._files?.[field]
      return file && withQuery(`${pathOf(doc.id)}/${encodeURIComponent(field)}`, { v: file.id })
    },
  }
  return opened
}

/** Makes up to 1,000 writes, all or none. Returns each one's document, or null for a deletion. */
export async function batch(writes: Write[]): Promise<(Doc<Untyped> | null)[]> {
  if (writes.length === 0) return []

  const texts = writes.map((write) => {
    if (write.op !== 'update') return JSON.stringify(write)
    const { fields, ...rest } = write
    return `${JSON.stringify(rest).slice(0, -1)},"fields":${toJson(write.id, fields)}}`
  })
  const body = `{"writes":[${texts.join(',')}]}`

  const { items } = await publish(
    () => request<{ items: (AnyDoc | null)[] }>('POST', '/_data/', body),
    (answer) => writes.map((write, index) => changeOf(write, answer.items[index] ?? null)),
  )
  return items
}

/** Uploads a file. It is kept once its `id` is stored in a `file` field. */
export function upload(file: Blob & { name?: string }, name = file.name): Promise<StoredFile> {
  return request('POST', withQuery('/_files', { name: name || 'file' }), file)
}

/** Null if they have not signed in to this app. */
export async function getVisitor(): Promise<Visitor | null> {
  return (await request<{ visitor: Visitor | null }>('GET', '/_auth/visitor')).visitor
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

/** Fetches the first `limit` documents of a query, a page at a time. */
async function fetchListing(path: string, query: Query<Untyped>, limit: number): Promise<Listing> {
  const { where, search, order } = query
  const listing: Listing = { items: [], hasMore: true, dates: [] }
  let cursor: string | null = null

  while (listing.hasMore && listing.items.length < limit) {
    const size = Math.min(limit - listing.items.length, PAGE)
    const url = withQuery(path, { where, search, order, limit: size, cursor })
    const page: { items: AnyDoc[]; next: string | null; dates?: string[] } = await request(
      'GET',
      url,
    )

    listing.items.push(...page.items)
    listing.hasMore = page.next !== null
    listing.dates = page.dates ?? []
    cursor = page.next
  }
  return listing
}

function changeOf(write: Write, document: AnyDoc | null): Change {
  const id = write.op === 'create' ? String(document?.id) : write.id
  return { collection: write.collection, id, document }
}

/** Adds the parameters that have a value to a path. An object is written as JSON. */
function withQuery(path: string, parameters: Record<string, unknown>): string {
  const query = new URLSearchParams()
  for (const [name, value] of Object.entries(parameters)) {
    if (value) query.set(name, typeof value === 'object' ? JSON.stringify(value) : String(value))
  }
  return `${path}?${query}`
}
