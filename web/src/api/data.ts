// An app's collections and documents, as its owner reads and changes them.
import { type UseInfiniteQueryResult, useQuery, type UseQueryResult } from '@tanstack/react-query'
import type { AppKind } from './audience'
import { api, hasCode, must, type Schemas } from './client'
import { NOTICE_MS, refresh, usePages } from './queries'

export type Doc = Schemas['Document']
export type Fields = Record<string, unknown>

/** One collection of a project's preview, or of its site. */
export interface Source {
  id: string
  app: AppKind
  collection: string
}

const POLL_MS = 2 * NOTICE_MS

export function useOverview(id: string, app: AppKind): UseQueryResult<Schemas['DataOverview']> {
  return useQuery({
    queryKey: ['data', id, app],
    queryFn: () => must(api.GET('/api/v1/projects/{id}/data/{app}', { params: { path: { id, app } } })),
    refetchInterval: POLL_MS,
  })
}

export function useDocuments(path: Source, order: string, where: string | undefined): UseInfiniteQueryResult<Doc[]> {
  return usePages(
    ['data', path, order, where],
    (cursor) =>
      must(
        api.GET('/api/v1/projects/{id}/data/{app}/{collection}', { params: { path, query: { order, where, cursor } } }),
      ),
    POLL_MS,
  )
}

const DOCUMENT = '/api/v1/projects/{id}/data/{app}/{collection}/{document}'

export function readDocument(source: Source, document: string): Promise<Doc> {
  return must(api.GET(DOCUMENT, { params: { path: { ...source, document } } }))
}

/** It fails with `version_conflict` if the document is no longer as `old` has it. */
export async function replaceDocument(source: Source, old: Doc, fields: Fields): Promise<void> {
  const path = { ...source, document: old.id }
  await must(api.PUT(DOCUMENT, { params: { path }, body: { ...fields, _version: old._version } }))
  await refresh('data')
}

/** It is no failure if somebody else was first. */
export async function deleteDocument(source: Source, document: string): Promise<void> {
  await must(api.DELETE(DOCUMENT, { params: { path: { ...source, document } } })).catch((error: unknown) => {
    if (!hasCode(error, 'not_found')) throw error
  })
  await refresh('data')
}

export async function emptyCollection(path: Source): Promise<void> {
  await must(api.DELETE('/api/v1/projects/{id}/data/{app}/{collection}', { params: { path } }))
  await refresh('data')
}

export function dataExportUrl({ id, app, collection }: Source, format: 'json' | 'csv'): string {
  return `/api/v1/projects/${id}/data/${app}/${collection}/export?format=${format}`
}

/** Without what the server adds. */
export function fieldsOf(doc: Doc): Fields {
  return Object.fromEntries(Object.entries(doc).filter(([name]) => name !== 'id' && !name.startsWith('_')))
}
