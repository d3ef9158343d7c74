// Requests to the app's host, and the JSON that they carry.
import type { Stored } from './types'

export class DataError extends Error {
  status: number
  /** Such as `version_conflict` or `not_unique`. */
  code: string
  /** The field that was refused, if one was. */
  field?: string
  /** The `index` of a batch's refused write, and the `fields` whose values are taken. */
  details: { index?: number; fields?: string[] }

  constructor(status: number, code: string, message: string, field?: string, details = {}) {
    super(message)
    this.status = status
    this.code = code
    this.field = field
    this.details = details
  }
}

/** Leaves the page, and comes back to it. Someone who is signed in to the host is asked nothing. */
export function signIn(): void {
  const query = new URLSearchParams({ next: location.pathname + location.search })
  const framedBy = location.ancestorOrigins?.[0]
  if (framedBy) query.set('via', framedBy)
  location.replace(`/_auth/sign-in?${query}${location.hash}`)
}

/** Sends JSON text or a file, and returns the parsed answer. A refusal throws a `DataError`. */
export async function request<Answer>(
  method: string,
  url: string,
  body?: string | Blob,
): Promise<Answer> {
  const headers = typeof body === 'string' ? { 'content-type': 'application/json' } : undefined
  const response = await fetch(url, { method, headers, body })
  if (response.status === 204) return undefined as Answer

  const answer = await response
    .text()
    .then(fromJson)
    .catch(() => undefined)
  if (response.ok && answer) return answer

  // Someone who is signed in and still refused gets 403, which another sign-in would not change.
  if (response.status === 401) signIn()
  const error = answer?.error ?? { code: 'unavailable', message: 'The data cannot be reached.' }
  throw new DataError(response.status, error.code, error.message, error.field, error.details)
}

// JavaScript rounds a number such as 1234567890123456789, and writes 1.0 as 1. So the text of such
// numbers is remembered, by document and field, and a number that the app sends back unchanged is
// written as it was read.
const numberTexts = new Map<string, Map<string, string[]>>()
const STRING_OR_NUMBER = /("[^"\\]*(?:\\.[^"\\]*)*")|-?\d[\d.eE+-]*/g

/** Parses an answer or an event, and remembers the numbers of the documents in it. */
export function fromJson(json: string): ReturnType<typeof JSON.parse> {
  const answer = JSON.parse(json)
  const quoted = JSON.parse(
    json.replace(STRING_OR_NUMBER, (token, string) => string ?? `"${token}"`),
  )

  if (answer._version) remember(answer, quoted)
  else if (answer.document) remember(answer.document, quoted.document)
  else answer.items?.forEach((item: Stored, index: number) => remember(item, quoted.items[index]))
  return answer
}

/** `quoted` is the same document, with the text of each number in its place. */
function remember(doc: Stored | null, quoted: Record<string, unknown>): void {
  if (!doc?.id) return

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
export function toJson(id: string, fields: object): string {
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
