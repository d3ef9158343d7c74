// The API client, typed by the OpenAPI document. `npm run types` generates schema.d.ts.
import createClient from 'openapi-fetch'
import { IS_SHARE_LINK, SHARE_TOKEN } from '../lib/shareLink'
import type { components, paths } from './schema'

export type Schemas = components['schemas']
export type Project = Schemas['Project']
export type Run = Schemas['Run']
export type LoggedEvent = Schemas['LoggedEvent']

/** The client for the public API. In a share link's tab it sends the share token. */
export const api = createClient<paths>({
  headers: {
    Accept: 'application/json',
    ...(IS_SHARE_LINK && { Authorization: `Bearer ${SHARE_TOKEN}` }),
  },
})

/** An error response from the API, or a failure to reach it. */
export class ApiError extends Error {
  readonly status: number
  readonly code: string
  readonly hint: string
  /** The field or the parameter that was refused, if the server names one. */
  readonly field: string | undefined
  /** Facts for the caller to act on. Their form depends on `code`. */
  readonly details: unknown

  constructor(status: number, { code, message, hint, field, details }: Schemas['ErrorDetail']) {
    super(message)
    this.status = status
    this.code = code
    this.hint = hint ?? ''
    this.field = field ?? undefined
    this.details = details
  }
}

interface ApiResponse<T> {
  data?: T
  error?: Schemas['ErrorAnswer']
  response: Response
}

/**
 * Returns a response's data, or throws an ApiError, whose status is 0 if the server was not
 * reached.
 */
export async function unwrap<T>(request: Promise<ApiResponse<T>>): Promise<T> {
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

/** Returns whether `error` is an API error with this code. */
export function hasErrorCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code
}

/** Returns the request options for a route whose only parameter is `{id}`. */
export function byId(id: string): { params: { path: { id: string } } } {
  return { params: { path: { id } } }
}

/**
 * Decodes UTF-8, or returns null for other bytes. A byte-order mark is kept, so that saving keeps
 * it.
 */
export function decodeText(bytes: ArrayBuffer): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    return null
  }
}

/** Returns the request options that send a body as it is, not as JSON. */
export function rawBody(body: string): { body: string; bodySerializer: () => string } {
  return { body, bodySerializer: () => body }
}
