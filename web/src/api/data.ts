// Requests for an app's collections and documents, as its owner reads and changes them.
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { type JsonMembers, parseMembers, splitJson, stringifyMembers } from '../data/json'
import { invalidate, POLL_INTERVAL_MS } from './cache'
import { api, hasErrorCode, type Schemas, unwrap } from './client'
import type { AppKind } from './sites'

export type DataOverview = Schemas['DataOverview']
export type CollectionOverview = Schemas['CollectionOverview']
export type UndoableChange = DataOverview['undoable'][number]
export type StoredFile = Schemas['FileInfo']
export type ImportColumn = Schemas['ImportColumn']
export type DataFormat = 'xlsx' | 'csv' | 'json'

/** A document. Its own fields are kept as JSON text, so that their numbers stay exact. */
export interface Doc extends Pick<
  Schemas['Document'],
  'id' | '_version' | '_createdAt' | '_updatedAt' | '_creatorEmail'
> {
  fields: JsonMembers
  /** The attached files, by their fields. */
  files: ReadonlyMap<string, StoredFile>
}

/** Identifies a project's preview data or site data. */
export interface DataSetRef {
  id: string
  app: AppKind
}

/** Identifies one collection of a project's preview or site. */
export interface CollectionRef extends DataSetRef {
  collection: string
}

/** Which documents of a collection to take, and in what order. */
export interface DocumentQuery {
  where?: string
  search?: string
  order?: string
}

export interface DocumentPage {
  items: Doc[]
  /** The cursor of the next page, or null on the last. */
  next: string | null
}

/** How to read a file that is imported. The server detects whatever is left out. */
export interface ImportOptions {
  sheet?: string
  decimal?: 'point' | 'comma'
  dates?: 'dmy' | 'mdy'
  /** What becomes of the columns with these headers. Null leaves one out. */
  columns: ReadonlyMap<string, { field?: string; type?: ImportColumn['type'] } | null>
}

/** What an import stored, or would store. The sample's values are kept as JSON text. */
export interface ImportReport extends Omit<Schemas['ImportReport'], 'sample'> {
  sample: JsonMembers[]
}

export const PAGE_SIZE = 50

const POLL_MS = 2 * POLL_INTERVAL_MS
const COLLECTION_ROUTE = '/api/v1/projects/{id}/data/{app}/{collection}'
const DOCUMENT_ROUTE = `${COLLECTION_ROUTE}/{document}` as const
const CHANGE_ROUTE = `${COLLECTION_ROUTE}/changes/{change}` as const

/** Polls the list of an app's collections, with their rules and sizes. */
export function useDataOverview(path: DataSetRef): UseQueryResult<DataOverview> {
  return useQuery({
    queryKey: ['data', 'overview', path],
    queryFn: () => fetchDataOverview(path),
    refetchInterval: POLL_MS,
  })
}

/**
 * Polls one page of a collection's documents. While `paused` it does not poll, so that rows stay
 * where they are.
 */
export function useDocumentPage(
  path: CollectionRef,
  query: DocumentQuery & { cursor?: string },
  paused: boolean,
): UseQueryResult<DocumentPage> {
  return useQuery({
    queryKey: ['data', 'page', path, query],
    async queryFn() {
      const params = { path, query: { ...query, limit: PAGE_SIZE } }
      const json = await unwrap(api.GET(COLLECTION_ROUTE, { params, parseAs: 'text' }))
      const page = parseMembers(json)

      return {
        items: splitJson(page.get('items') ?? '[]').map(parseDocument),
        next: JSON.parse(page.get('next') ?? 'null'),
      }
    },
    placeholderData: keepPreviousData,
    refetchInterval: paused ? false : POLL_MS,
  })
}

/** Polls how many documents match. With no filter and no search, it asks for nothing. */
export function useMatchCount(
  path: CollectionRef,
  { where, search }: DocumentQuery,
): UseQueryResult<number> {
  return useQuery({
    queryKey: ['data', 'count', path, where, search],
    async queryFn() {
      const params = { path, query: { where, search } }
      const summary = await unwrap(api.GET(`${COLLECTION_ROUTE}/summary`, { params }))
      return summary.items[0]?.count ?? 0
    },
    enabled: where !== undefined || search !== undefined,
    refetchInterval: POLL_MS,
  })
}

export async function fetchDocument(source: CollectionRef, document: string): Promise<Doc> {
  const params = { path: { ...source, document } }
  return parseDocument(await unwrap(api.GET(DOCUMENT_ROUTE, { params, parseAs: 'text' })))
}

/** Creates a document, and returns its id. */
export async function createDocument(path: CollectionRef, fields: JsonMembers): Promise<string> {
  const { id } = await unwrap(api.POST(COLLECTION_ROUTE, { params: { path }, ...jsonBody(fields) }))
  await invalidate('data')
  return id
}

/**
 * Sets one field, and returns the document. Fails with `version_conflict` if it has changed since
 * `old`. The caller refreshes the table.
 */
export async function setField(
  source: CollectionRef,
  old: Doc,
  field: string,
  json: string,
): Promise<Doc> {
  const path = { ...source, document: old.id }
  const fields = new Map([[field, json]]).set('_version', String(old._version))
  const request = api.PATCH(DOCUMENT_ROUTE, {
    params: { path },
    parseAs: 'text',
    ...jsonBody(fields),
  })
  return parseDocument(await unwrap(request))
}

/** Replaces a document's fields. Fails with `version_conflict` if it has changed since `old`. */
export async function replaceDocument(
  source: CollectionRef,
  old: Doc,
  fields: JsonMembers,
): Promise<void> {
  const path = { ...source, document: old.id }
  const versioned = new Map(fields).set('_version', String(old._version))
  await unwrap(api.PUT(DOCUMENT_ROUTE, { params: { path }, ...jsonBody(versioned) }))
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

/** Deletes every document in a collection, and returns the change that can undo it. */
export async function emptyCollection(path: CollectionRef): Promise<UndoableChange | undefined> {
  await unwrap(api.DELETE(COLLECTION_ROUTE, { params: { path } }))
  const [{ undoable }] = await Promise.all([fetchDataOverview(path), invalidate('data')])
  return undoable.find(({ collection, kind }) => collection === path.collection && kind === 'empty')
}

/** Uploads a file, whose id can then go into a field. */
export function uploadFile(path: CollectionRef, file: File): Promise<StoredFile> {
  const params = { path, query: { name: file.name } }
  return unwrap(api.POST(`${COLLECTION_ROUTE}/files`, { params, ...fileBody(file) }))
}

/** Asks what importing a file would store, and stores nothing. */
export function previewImport(
  path: CollectionRef,
  file: File,
  options: ImportOptions,
): Promise<ImportReport> {
  return sendImport(path, file, options, true)
}

/** Imports every row of a file, or none. */
export async function importFile(
  path: CollectionRef,
  file: File,
  options: ImportOptions,
): Promise<ImportReport> {
  const report = await sendImport(path, file, options, false)
  await invalidate('data')
  return report
}

/** Undoes an import or an "Empty". */
export async function undoChange(source: CollectionRef, change: string): Promise<void> {
  await unwrap(api.POST(`${CHANGE_ROUTE}/undo`, { params: { path: { ...source, change } } }))
  await invalidate('data')
}

/** Makes a change final. The documents that an "Empty" removed are deleted for good. */
export async function forgetChange(source: CollectionRef, change: string): Promise<void> {
  await unwrap(api.DELETE(CHANGE_ROUTE, { params: { path: { ...source, change } } }))
  await invalidate('data')
}

export function dataExportUrl(
  source: CollectionRef,
  format: DataFormat,
  query: DocumentQuery,
): string {
  const parameters = Object.entries({ format, ...query }).filter(([, value]) => value !== undefined)
  return `${collectionUrl(source)}/export?${new URLSearchParams(parameters)}`
}

/** Returns the address of the file in a document's field. */
export function fileUrl(source: CollectionRef, document: string, field: string): string {
  return `${collectionUrl(source)}/${document}/${encodeURIComponent(field)}`
}

function collectionUrl({ id, app, collection }: CollectionRef): string {
  return `/api/v1/projects/${id}/data/${app}/${collection}`
}

function fetchDataOverview({ id, app }: DataSetRef): Promise<DataOverview> {
  return unwrap(api.GET('/api/v1/projects/{id}/data/{app}', { params: { path: { id, app } } }))
}

async function sendImport(
  path: CollectionRef,
  file: File,
  { columns, ...options }: ImportOptions,
  preview: boolean,
): Promise<ImportReport> {
  const query = { ...options, preview, columns: JSON.stringify(Object.fromEntries(columns)) }
  const params = { path, query }
  const json = await unwrap(
    api.POST(`${COLLECTION_ROUTE}/import`, { params, parseAs: 'text', ...fileBody(file) }),
  )

  const sample = splitJson(parseMembers(json).get('sample') ?? '[]').map(parseMembers)
  return { ...JSON.parse(json), sample }
}

/** Returns the request options that send fields with their numbers as they are written. */
function jsonBody(fields: JsonMembers) {
  return { body: {}, bodySerializer: () => stringifyMembers(fields) }
}

/** Returns the request options that send a file. The schema types a binary body as a string. */
function fileBody(file: File) {
  const headers = { 'Content-Type': file.type || 'application/octet-stream' }
  return { headers, body: '', bodySerializer: () => file }
}

function parseDocument(json: string): Doc {
  const { id, _version, _createdAt, _updatedAt, _creatorEmail, _files }: Schemas['Document'] =
    JSON.parse(json)
  const fields = new Map(
    [...parseMembers(json)].filter(([name]) => name !== 'id' && !name.startsWith('_')),
  )
  const files = new Map(Object.entries(_files ?? {}))
  return { id, _version, _createdAt, _updatedAt, _creatorEmail, fields, files }
}
