// The data API for the browser check: a store that starts empty, lives in this process, and has one made-up member.
import { type Answer, site } from './site'

type Document = Record<string, unknown> & { id: string; _version: number }
type Plain = string | number

const VISITOR = { id: 'usr_check', email: 'visitor@example.invalid' }
const TESTS: Record<string, (has: Plain, given: never) => boolean> = {
  eq: (has, given) => has === given,
  ne: (has, given) => has !== given,
  lt: (has, given: Plain) => typeof has === typeof given && has < given,
  lte: (has, given: Plain) => typeof has === typeof given && has <= given,
  gt: (has, given: Plain) => typeof has === typeof given && has > given,
  gte: (has, given: Plain) => typeof has === typeof given && has >= given,
  in: (has, given: Plain[]) => given.includes(has),
}

const collections = new Map<string, Map<string, Document>>()
let made = 0

export function emptyScratch(): void {
  collections.clear()
  made = 0
}

/** Undefined for an address that is not the API's. */
export function scratch(
  url: URL,
  method: string,
  body: string,
  isStream: boolean,
): Answer | undefined {
  const [, name, id] = /^\/_data(?:\/|$)([^/.]*)\/?([^/.]*)$/.exec(url.pathname) ?? []
  if (name === undefined && !/^\/_auth\/(visitor|sign-in)$/.test(url.pathname)) return undefined
  if (site.base)
    return refuse(
      403,
      'path_mode',
      'Apps share one origin on this server, so they cannot keep data.',
    )
  if (url.pathname === '/_auth/sign-in') return { status: 204, headers: {} }
  if (name === undefined) return json(200, { visitor: VISITOR })
  // Nobody else writes, so the stream ends, and asks not to be opened again.
  if (isStream)
    return {
      status: 200,
      headers: { 'content-type': 'text/event-stream' },
      body: Buffer.from('retry: 3600000\n\n'),
    }
  if (!collections.has(name)) collections.set(name, new Map())
  try {
    return answer(
      collections.get(name) ?? new Map(),
      id,
      method,
      method === 'GET' ? url.searchParams : body,
    )
  } catch (error) {
    return refuse(400, 'invalid_request', String(error))
  }
}

function answer(
  documents: Map<string, Document>,
  id: string | undefined,
  method: string,
  given: URLSearchParams | string,
): Answer {
  const old = id ? documents.get(id) : undefined
  if (id && !old) return refuse(404, 'not_found', 'There is no such document.')
  if (typeof given !== 'string') return json(200, old ?? list([...documents.values()], given))
  if (old && method === 'DELETE') {
    documents.delete(old.id)
    return { status: 204, headers: {} }
  }
  const fields = JSON.parse(given) as Record<string, unknown>
  const reserved = Object.keys(fields).find((name) => name === 'id' || name.startsWith('_'))
  if (!old && reserved)
    return refuse(400, 'invalid_request', `\`${reserved}\` cannot be set: it is the server's.`)
  if (old && (fields._version ?? old._version) !== old._version)
    return refuse(409, 'version_conflict', 'The document has changed since it was read.')
  const document = {
    ...(method === 'PATCH' && old),
    ...fields,
    id: old?.id ?? `doc_${String(++made).padStart(24, '0')}`,
    _version: (old?._version ?? 0) + 1,
    _createdAt: old?._createdAt ?? Date.now(),
    _updatedAt: Date.now(),
    _creator: VISITOR.id,
    _creatorEmail: VISITOR.email,
  }
  documents.set(document.id, document)
  return json(old ? 200 : 201, document)
}

function list(all: Document[], query: URLSearchParams): object {
  const passes = (has: unknown, test: unknown): boolean =>
    Object.entries(test && typeof test === 'object' ? test : { eq: test }).every(
      ([operator, given]) => TESTS[operator]?.((has ?? null) as Plain, given as never),
    )
  const where = Object.entries(JSON.parse(query.get('where') || '{}') as object)
  const [, minus, field = 'id'] = /^(-?)(.*)$/s.exec(query.get('order') || '-id') ?? []
  const found = all.filter((document) =>
    where.every(([name, test]) => passes(document[name], test)),
  )
  found.sort((one, other) => ((one[field] as Plain) < (other[field] as Plain) === !minus ? -1 : 1))
  const from = Number(query.get('cursor'))
  const to = from + Number(query.get('limit') ?? 50)
  return { items: found.slice(from, to), next: to < found.length ? String(to) : null }
}

function json(status: number, value: object): Answer {
  return {
    status,
    headers: { 'content-type': 'application/json' },
    body: Buffer.from(JSON.stringify(value)),
  }
}

function refuse(status: number, code: string, message: string): Answer {
  return json(status, { error: { code, message } })
}
