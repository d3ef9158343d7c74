// An app's collections and documents, as its owner reads and changes them.
import { type UseInfiniteQueryResult, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { type Members, membersOf, objectOf, split } from '../data/json'
import type { AppKind } from './audience'
import { api, hasCode, must, type Schemas } from './client'
import { NOTICE_MS, refresh, usePages } from './queries'

/** A document: what the server adds, and its own fields as JSON text, so that their numbers stay exact. */
export interface Doc extends Pick<
  Schemas['Document'],
  'id' | '_version' | '_createdAt' | '_updatedAt' | '_creatorEmail'
> {
  fields: Members
}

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
    queryFn: () =>
      must(api.GET('/api/v1/projects/{id}/data/{app}', { params: { path: { id, app } } })),
    refetchInterval: POLL_MS,
  })
}

export function useDocuments(
  path: Source,
  order: string,
  where: string | undefined,
): UseInfiniteQueryResult<Doc[]> {
  return usePages(
    ['data', path, order, where],
    async (cursor) => {
      const params = { path, query: { order, where, cursor } }
      const json = await must(
        api.GET('/api/v1/projects/{id}/data/{app}/{collection}', { params, parseAs: 'text' }),
      )
      const page = membersOf(json)
      return {
        items: split(page.get('items') ?? '[]').map(parseDocument),
        next: JSON.parse(page.get('next') ?? 'null'),
      }
    },
    POLL_MS,
  )
}

const DOCUMENT = '/api/v1/projects/{id}/data/{app}/{collection}/{document}'

export async function readDocument(source: Source, document: string): Promise<Doc> {
  return parseDocument(
    await must(api.GET(DOCUMENT, { params: { path: { ...source, document } }, parseAs: 'text' })),
  )
}

/** It fails with `version_conflict` if the document is no longer as `old` has it. */
export async function replaceDocument(source: Source, old: Doc, fields: Members): Promise<void> {
  const path = { ...source, document: old.id }
  const json = objectOf(new Map(fields).set('_version', String(old._version)))
  await must(api.PUT(DOCUMENT, { params: { path }, body: {}, bodySerializer: () => json }))
  await refresh('data')
}

/** It is no failure if somebody else was first. */
export async function deleteDocument(source: Source, document: string): Promise<void> {
  await must(api.DELETE(DOCUMENT, { params: { path: { ...source, document } } })).catch(
    (error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error
    },
  )
  await refresh('data')
}

export async function emptyCollection(path: Source): Promise<void> {
  await must(api.DELETE('/api/v1/projects/{id}/data/{app}/{collection}', { params: { path } }))
  await refresh('data')
}

export function dataExportUrl({ id, app, collection }: Source, format: 'json' | 'csv'): string {
  return `/api/v1/projects/${id}/data/${app}/${collection}/export?format=${format}`
}

function parseDocument(json: string): Doc {
  const { id, _version, _createdAt, _updatedAt, _creatorEmail }: Schemas['Document'] =
    JSON.parse(json)
  const fields = new Map(
    [...membersOf(json)].filter(([name]) => name !== 'id' && !name.startsWith('_')),
  )
  return { id, _version, _createdAt, _updatedAt, _creatorEmail, fields }
}
