// Requests for an app's collections and documents, as its owner reads and changes them.
import { type UseInfiniteQueryResult, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { type JsonMembers, parseMembers, splitJson, stringifyMembers } from '../data/json'
import { invalidate, POLL_INTERVAL_MS, usePagedQuery } from './cache'
import { api, hasErrorCode, type Schemas, unwrap } from './client'
import type { AppKind } from './sites'

/** A document. Its own fields are kept as JSON text, so that their numbers stay exact. */
export interface Doc extends Pick<
  Schemas['Document'],
  'id' | '_version' | '_createdAt' | '_updatedAt' | '_creatorEmail'
> {
  fields: JsonMembers
}

/** Identifies one collection of a project's preview or site. */
export interface CollectionRef {
  id: string
  app: AppKind
  collection: string
}

const POLL_MS = 2 * POLL_INTERVAL_MS

/** Polls the list of an app's collections, with their rules and sizes. */
export function useDataOverview(id: string, app: AppKind): UseQueryResult<Schemas['DataOverview']> {
  return useQuery({
    queryKey: ['data', id, app],
    queryFn: () =>
      unwrap(api.GET('/api/v1/projects/{id}/data/{app}', { params: { path: { id, app } } })),
    refetchInterval: POLL_MS,
  })
}

/** Polls a collection's documents, a page at a time. */
export function useDocuments(
  path: CollectionRef,
  order: string,
  where: string | undefined,
): UseInfiniteQueryResult<Doc[]> {
  return usePagedQuery(
    ['data', path, order, where],
    async (cursor) => {
      const params = { path, query: { order, where, cursor } }
      const json = await unwrap(
        api.GET('/api/v1/projects/{id}/data/{app}/{collection}', { params, parseAs: 'text' }),
      )
      const page = parseMembers(json)

      return {
        items: splitJson(page.get('items') ?? '[]').map(parseDocument),
        next: JSON.parse(page.get('next') ?? 'null'),
      }
    },
    POLL_MS,
  )
}

const DOCUMENT_ROUTE = '/api/v1/projects/{id}/data/{app}/{collection}/{document}'

export async function fetchDocument(source: CollectionRef, document: string): Promise<Doc> {
  return parseDocument(
    await unwrap(
      api.GET(DOCUMENT_ROUTE, { params: { path: { ...source, document } }, parseAs: 'text' }),
    ),
  )
}

/** Replaces a document's fields. Fails with `version_conflict` if it has changed since `old`. */
export async function replaceDocument(
  source: CollectionRef,
  old: Doc,
  fields: JsonMembers,
): Promise<void> {
  const path = { ...source, document: old.id }
  const json = stringifyMembers(new Map(fields).set('_version', String(old._version)))
  await unwrap(api.PUT(DOCUMENT_ROUTE, { params: { path }, body: {}, bodySerializer: () => json }))
  await invalidate('data')
}

/** Deletes a document. It is not an error if somebody else has already deleted it. */
export async function deleteDocument(source: CollectionRef, document: string): Promise<void> {
  try {
    await unwrap(api.DELETE(DOCUMENT_ROUTE, { params: { path: { ...source, document } } }))
  } catch (error) {
    if (!hasErrorCode(error, 'not_found')) throw error
  }
  await invalidate('data')
}

/** Deletes every document in a collection. */
export async function emptyCollection(path: CollectionRef): Promise<void> {
  await unwrap(api.DELETE('/api/v1/projects/{id}/data/{app}/{collection}', { params: { path } }))
  await invalidate('data')
}

export function dataExportUrl(
  { id, app, collection }: CollectionRef,
  format: 'json' | 'csv',
): string {
  return `/api/v1/projects/${id}/data/${app}/${collection}/export?format=${format}`
}

function parseDocument(json: string): Doc {
  const { id, _version, _createdAt, _updatedAt, _creatorEmail }: Schemas['Document'] =
    JSON.parse(json)
  const fields = new Map(
    [...parseMembers(json)].filter(([name]) => name !== 'id' && !name.startsWith('_')),
  )
  return { id, _version, _createdAt, _updatedAt, _creatorEmail, fields }
}
