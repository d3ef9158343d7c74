// The public API, typed by its OpenAPI document. `npm run types` makes schema.d.ts.
import createClient from 'openapi-fetch'
import { IS_GUEST, SHARE_TOKEN } from './guest'
import type { components, paths } from './schema'

export type Schemas = components['schemas']
export type Project = Schemas['Project']
export type Run = Schemas['Run']
export type LoggedEvent = Schemas['LoggedEvent']

export const api = createClient<paths>({
  headers: {
    Accept: 'application/json',
    ...(IS_GUEST && { Authorization: `Bearer ${SHARE_TOKEN}` }),
  },
})

export class ApiError extends Error {
  readonly status: number
  readonly code: string
  readonly hint: string
  /** Facts for the caller to act on. Their form depends on `code`. */
  readonly details: unknown

  constructor(status: number, { code, message, hint, details }: Schemas['ErrorDetail']) {
    super(message)
    this.status = status
    this.code = code
    this.hint = hint ?? ''
    this.details = details
  }
}

interface Answer<T> {
  data?: T
  error?: Schemas['ErrorAnswer']
  response: Response
}

/** The answer's data, or an ApiError. Its status is 0 if the server was not reached. */
export async function must<T>(request: Promise<Answer<T>>): Promise<T> {
  const unreachable = {
    code: 'unreachable',
    message: 'The server cannot be reached.',
    hint: 'Check your connection and try again.',
  }
  const { data, error, response } = await request.catch(() => {
    throw new ApiError(0, unreachable)
  })
  // A proxy's own error page has no `error`.
  if (!response.ok) throw new ApiError(response.status, error?.error ?? unreachable)
  return data as T
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code
}

export function byId(id: string): { params: { path: { id: string } } } {
  return { params: { path: { id } } }
}

/** Null for bytes that are not UTF-8 text. A byte-order mark is kept, so that saving keeps it. */
export function asText(bytes: ArrayBuffer): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    return null
  }
}

/** For a body that is sent as it is, not as JSON. */
export function raw(body: string): { body: string; bodySerializer: () => string } {
  return { body, bodySerializer: () => body }
}
