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
import { api, ApiError, asText, byId, hasCode, must, type Project, type Run, type Schemas } from './client'
import type { operations } from './schema'

export type RunFilter = NonNullable<operations['list_runs']['parameters']['query']>
export type FileEntry = Schemas['Page_FileEntry']['items'][number]
export type FileChange = Schemas['Page_FileChange']['items'][number]

/** How soon a run that was started elsewhere, or a new place in the queue, is noticed. */
export const NOTICE_MS = 2000

function signedOut(error: unknown): void {
  if (hasCode(error, 'unauthorized')) void refresh('session')
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: signedOut }),
  mutationCache: new MutationCache({ onError: signedOut }),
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
  return useQuery({ queryKey: ['session'], queryFn: () => must(api.GET('/api/v1/session')), staleTime: Infinity })
}

export function useModels(): UseQueryResult<Schemas['Model'][]> {
  return useQuery({
    queryKey: ['models'],
    queryFn: async () => (await must(api.GET('/api/v1/models'))).items,
    staleTime: 10_000,
  })
}

export function useProject(id: string): UseQueryResult<Project> {
  return useQuery({ queryKey: ['projects', id], queryFn: () => must(api.GET('/api/v1/projects/{id}', byId(id))) })
}

export function useProjects(q: string): UseInfiniteQueryResult<Project[]> {
  return usePages(['projects', { q }], (cursor) =>
    must(api.GET('/api/v1/projects', { params: { query: { q, cursor, limit: 24 } } })),
  )
}

export function useRuns(filter: RunFilter, refetchInterval?: number): UseInfiniteQueryResult<Run[]> {
  return usePages(
    ['runs', filter],
    (cursor) => must(api.GET('/api/v1/runs', { params: { query: { ...filter, cursor } } })),
    refetchInterval,
  )
}

/** The files of a version, or of the template before there is one. */
export function useFiles({
  id,
  version,
}: Project): UseQueryResult<{ version: number | undefined; entries: FileEntry[] }> {
  const query = { version: version ?? undefined }
  return useQuery({
    queryKey: ['files', id, version],
    queryFn: async () => ({
      ...query,
      entries: (await must(api.GET('/api/v1/projects/{id}/files', { params: { path: { id }, query } }))).items,
    }),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
  })
}

/** Null for a file that is not text. */
export function useFileText(
  id: string,
  version: number | undefined,
  file: FileEntry | undefined,
): UseQueryResult<string | null> {
  return useQuery({
    queryKey: ['text', file?.hash],
    queryFn: () => readFile(id, file?.path ?? '', version),
    enabled: file !== undefined,
    staleTime: Infinity,
  })
}

export async function readFile(id: string, path: string, version: number | undefined): Promise<string | null> {
  const params = { path: { id, path }, query: { version } }
  return asText(await must(api.GET('/api/v1/projects/{id}/files/{path}', { params, parseAs: 'arrayBuffer' })))
}

function usePages<T>(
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
