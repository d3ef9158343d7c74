// Requests for a project's versions and their files.
import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query'
import { usePagedQuery } from './cache'
import { api, decodeText, type Project, rawBody, type Run, type Schemas, unwrap } from './client'
import { withRunRefresh } from './runs'

/** Starts a run that makes an earlier version the latest one. */
export async function restoreVersion(id: string, number: number): Promise<Run> {
  const params = { path: { id, number } }
  const request = api.POST('/api/v1/projects/{id}/versions/{number}/restore', { params })
  return withRunRefresh(await unwrap(request))
}

/** Copies a version into a new project. Without a name, the server names it after the original. */
export async function forkVersion(
  id: string,
  number: number,
  name: string | undefined,
): Promise<Project> {
  const request = { params: { path: { id, number } }, body: { name } }
  return (await unwrap(api.POST('/api/v1/projects/{id}/versions/{number}/fork', request))).project
}

/**
 * Starts a run that saves one file. `base` is the hash of the file that was edited, or empty if the
 * file must not exist yet.
 */
export async function saveFile(id: string, path: string, text: string, base: string): Promise<Run> {
  const condition = base ? { 'If-Match': `"${base}"` } : { 'If-None-Match': '*' }
  const headers = { ...condition, 'Content-Type': 'application/octet-stream' }
  const params = { path: { id, path } }
  const request = api.PUT('/api/v1/projects/{id}/files/{path}', {
    params,
    headers,
    ...rawBody(text),
  })

  return withRunRefresh(await unwrap(request))
}

export type FileEntry = Schemas['Page_FileEntry']['items'][number]

export type Version = Schemas['Page_Version']['items'][number]

export type FileChange = Schemas['Page_FileChange']['items'][number]

/** Queries a project's versions, newest first. */
export function useVersions(id: string, limit = 10): UseInfiniteQueryResult<Version[]> {
  return usePagedQuery(['versions', id, { limit }], (cursor) => {
    const query = { cursor: cursor === undefined ? undefined : Number(cursor), limit }
    return unwrap(api.GET('/api/v1/projects/{id}/versions', { params: { path: { id }, query } }))
  })
}

/**
 * Queries one version. `previous` is the version that its changes start from. Retention leaves
 * gaps, so that need not be the number before.
 */
export function useVersion(
  id: string,
  number: number,
): UseQueryResult<Schemas['VersionDetail'] & { previous?: number }> {
  return useQuery({
    queryKey: ['versions', id, number],
    async queryFn() {
      const [version, { items }] = await Promise.all([
        unwrap(
          api.GET('/api/v1/projects/{id}/versions/{number}', { params: { path: { id, number } } }),
        ),
        unwrap(
          api.GET('/api/v1/projects/{id}/versions', {
            params: { path: { id }, query: { cursor: number, limit: 1 } },
          }),
        ),
      ])
      return { ...version, previous: items[0]?.number }
    },
  })
}

interface VersionFiles {
  version: number | undefined
  entries: FileEntry[]
}

/** Options for a query whose result never changes under its key. */
interface ImmutableQuery<T> {
  queryKey: unknown[]
  queryFn: () => Promise<T>
  staleTime: number
}

/**
 * Returns the query for the latest version's files, or the template's before there is a version.
 */
export function filesQuery({ id, version, template }: Project): ImmutableQuery<VersionFiles> {
  const params = { path: { id }, query: { version: version ?? undefined } }
  const queryFn = async (): Promise<VersionFiles> => ({
    ...params.query,
    entries: (await unwrap(api.GET('/api/v1/projects/{id}/files', { params }))).items,
  })
  return { queryKey: ['files', id, version, template], queryFn, staleTime: Infinity }
}

/** Returns the query for a file's text, which is null for a binary file. */
export function fileTextQuery(
  id: string,
  version: number | undefined,
  file: FileEntry | undefined,
): ImmutableQuery<string | null> {
  return {
    queryKey: ['text', file?.hash],
    queryFn: () => fetchFileText(id, file?.path ?? '', version),
    staleTime: Infinity,
  }
}

/** Queries the latest version's files, and keeps the previous list while it loads. */
export function useFiles(project: Project): UseQueryResult<VersionFiles> {
  return useQuery({ ...filesQuery(project), placeholderData: keepPreviousData })
}

/** Queries a file's text, which is null for a binary file. */
export function useFileText(
  id: string,
  version: number | undefined,
  file: FileEntry | undefined,
): UseQueryResult<string | null> {
  return useQuery({ ...fileTextQuery(id, version, file), enabled: file !== undefined })
}

/** Fetches a file's text, or null for a binary file. */
export async function fetchFileText(
  id: string,
  path: string,
  version: number | undefined,
): Promise<string | null> {
  const params = { path: { id, path }, query: { version } }
  return decodeText(
    await unwrap(api.GET('/api/v1/projects/{id}/files/{path}', { params, parseAs: 'arrayBuffer' })),
  )
}
