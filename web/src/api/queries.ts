// What the screens read, and when it is read again.
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  type UseInfiniteQueryResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query'
import { Kept } from '../ui/kept'
import {
  api,
  ApiError,
  asText,
  byId,
  hasCode,
  must,
  type Project,
  type Run,
  type Schemas,
} from './client'
import { IS_GUEST } from './guest'
import type { operations } from './schema'

export type RunFilter = NonNullable<operations['list_runs']['parameters']['query']>
export type FileEntry = Schemas['Page_FileEntry']['items'][number]
export type Version = Schemas['Page_Version']['items'][number]
export type FileChange = Schemas['Page_FileChange']['items'][number]

/** How soon a run that was started elsewhere, or a new place in the queue, is noticed. */
export const NOTICE_MS = 2000

/** What is wrong between this tab and the server, under the keys `unreachable` and `signedOut`. */
export const trouble = new Kept(false)

function noteFailure(error: unknown): void {
  trouble.set('unreachable', hasCode(error, 'unreachable'))
  if (!hasCode(error, 'unauthorized')) return
  trouble.set('signedOut', true)
  void refresh('session')
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: noteFailure,
    onSuccess: () => trouble.forget('unreachable'),
  }),
  mutationCache: new MutationCache({ onError: noteFailure }),
  defaultOptions: {
    // A browser that calls itself offline can still reach a server on its own machine.
    queries: {
      networkMode: 'always',
      refetchOnReconnect: true,
      retry: (tries, error) => tries < 2 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: 'always' },
  },
})

export async function refresh(...names: string[]): Promise<void> {
  await Promise.all(names.map((name) => queries.invalidateQueries({ queryKey: [name] })))
}

export function useSession(): UseQueryResult<Schemas['Session']> {
  return useQuery({
    queryKey: ['session'],
    queryFn: () => must(api.GET('/api/v1/session')),
    staleTime: Infinity,
    // A guest's screen may ask for nothing else, and must still notice that its link was revoked.
    refetchInterval: ({ state }) => (state.data?.shared ? 2 * NOTICE_MS : false),
  })
}

export function useModels(): UseQueryResult<Schemas['Model'][]> {
  return useQuery({
    queryKey: ['models'],
    queryFn: async () => (await must(api.GET('/api/v1/models'))).items,
    staleTime: 10_000,
    enabled: !IS_GUEST,
  })
}

export function useProviders(): UseQueryResult<Schemas['Page_KnownProvider']['items']> {
  return useQuery({
    queryKey: ['providers'],
    queryFn: async () => (await must(api.GET('/api/v1/providers'))).items,
    staleTime: Infinity,
  })
}

export function useProject(id: string): UseQueryResult<Project> {
  return useQuery({
    queryKey: ['projects', id],
    queryFn: () => must(api.GET('/api/v1/projects/{id}', byId(id))),
  })
}

export function useProjects(q: string, shared: boolean): UseInfiniteQueryResult<Project[]> {
  return usePages(['projects', { q, shared }], (cursor) =>
    must(api.GET('/api/v1/projects', { params: { query: { q, shared, cursor, limit: 24 } } })),
  )
}

export function useRuns(
  filter: RunFilter,
  refetchInterval?: number,
): UseInfiniteQueryResult<Run[]> {
  return usePages(
    ['runs', filter],
    (cursor) => must(api.GET('/api/v1/runs', { params: { query: { ...filter, cursor } } })),
    refetchInterval,
  )
}

export function useVersions(id: string, limit = 10): UseInfiniteQueryResult<Version[]> {
  return usePages(['versions', id, { limit }], (cursor) => {
    const query = { cursor: cursor === undefined ? undefined : Number(cursor), limit }
    return must(api.GET('/api/v1/projects/{id}/versions', { params: { path: { id }, query } }))
  })
}

/** `previous` is the version that its changes start from. Retention leaves gaps, so that need not be the number before. */
export function useVersion(
  id: string,
  number: number,
): UseQueryResult<Schemas['VersionDetail'] & { previous?: number }> {
  return useQuery({
    queryKey: ['versions', id, number],
    async queryFn() {
      const [version, { items }] = await Promise.all([
        must(
          api.GET('/api/v1/projects/{id}/versions/{number}', { params: { path: { id, number } } }),
        ),
        must(
          api.GET('/api/v1/projects/{id}/versions', {
            params: { path: { id }, query: { cursor: number, limit: 1 } },
          }),
        ),
      ])
      return { ...version, previous: items[0]?.number }
    },
  })
}

interface Files {
  version: number | undefined
  entries: FileEntry[]
}

/** What never changes under its key. */
interface Lasting<T> {
  queryKey: unknown[]
  queryFn: () => Promise<T>
  staleTime: number
}

/** The files of the head version, or of the template before there is one. */
export function filesQuery({ id, version, template }: Project): Lasting<Files> {
  const params = { path: { id }, query: { version: version ?? undefined } }
  const queryFn = async (): Promise<Files> => ({
    ...params.query,
    entries: (await must(api.GET('/api/v1/projects/{id}/files', { params }))).items,
  })
  return { queryKey: ['files', id, version, template], queryFn, staleTime: Infinity }
}

/** Null for a file that is not text. */
export function textQuery(
  id: string,
  version: number | undefined,
  file: FileEntry | undefined,
): Lasting<string | null> {
  return {
    queryKey: ['text', file?.hash],
    queryFn: () => readFile(id, file?.path ?? '', version),
    staleTime: Infinity,
  }
}

export function useFiles(project: Project): UseQueryResult<Files> {
  return useQuery({ ...filesQuery(project), placeholderData: keepPreviousData })
}

export function useFileText(
  id: string,
  version: number | undefined,
  file: FileEntry | undefined,
): UseQueryResult<string | null> {
  return useQuery({ ...textQuery(id, version, file), enabled: file !== undefined })
}

export async function readFile(
  id: string,
  path: string,
  version: number | undefined,
): Promise<string | null> {
  const params = { path: { id, path }, query: { version } }
  return asText(
    await must(api.GET('/api/v1/projects/{id}/files/{path}', { params, parseAs: 'arrayBuffer' })),
  )
}

export function usePages<T>(
  queryKey: unknown[],
  read: (cursor: string | undefined) => Promise<{ items: T[]; next?: string | null }>,
  refetchInterval?: number,
): UseInfiniteQueryResult<T[]> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    select: (data) => data.pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval,
  })
}
